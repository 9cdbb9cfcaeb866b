CFLAGS = -O2 -DSQLITE_THREADSAFE=0 -DSQLITE_OMIT_LOAD_EXTENSION
sqlite3: sqlite3.o shell.o
	$(CC) -o $@ $^ -lm
clean:
	rm -f sqlite3 sqlite3.o shell.o
