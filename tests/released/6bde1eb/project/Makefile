CFLAGS = -O2
app: main.o hot.o
	$(CC) $(CFLAGS) -o $@ main.o hot.o
clean:
	rm -f app *.o *.d
-include main.d hot.d
