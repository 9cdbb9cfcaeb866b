CFLAGS ?= -O2 -Wall
OBJECTS = main.o image.o filters.o

imagefilter: $(OBJECTS)
	$(CC) $(CFLAGS) -o $@ $(OBJECTS)

%.o: %.c
	$(CC) $(CFLAGS) -MMD -c -o $@ $<

clean:
	rm -f imagefilter *.o *.d

.PHONY: clean
-include $(OBJECTS:.o=.d)
