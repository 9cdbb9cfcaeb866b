unsigned work(int rounds, int size);
