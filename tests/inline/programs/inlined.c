/* Each yes_ function must be inlined, and the program must print what it does without inlining. */
int printf(const char *, ...);
void *memcpy(void *, const void *, unsigned long);
#define SHOW(value) printf("%d: %ld\n", __LINE__, (long)(value))

typedef int number;
struct pair { int left, right; };
enum colour { RED, GREEN = 5, BLUE };
int global = 3, calls, *escaped;

int count(void) { return ++calls; }

/* Arguments */
static int yes_square(int x) { return x * x; }
static int yes_ignore(int x) { return 7; }
static int yes_narrow(signed char a, unsigned short b, _Bool c) { return a + b + c; }
static long yes_widen(long x) { return x << 20; }
static int yes_truncate(int x) { return x / 2; }
static double yes_half(float x) { return x / 2; }
static double yes_ratio(int a, int b) { return (double)a / b; }
static int yes_bump(int x) { x++; (x) += 2; --(x); return x; }
static int yes_address(int x) { int *p = &(x); *p += 1; return x; }
static int yes_after_write(int x) { global = 50; *escaped = 60; return x; }
static int yes_many(int a, int b, int c, int d, int e, int f, int g, int h) {
  return a - b + c * d - e + f * g - h;
}
static int yes_apply(int (*f)(int), int x) { return f ? f(x) : -1; }
static long yes_choose(int c, unsigned a, unsigned b) { return (c ? a : b) - 2; }
static int yes_either(int c, int a) { return (c ? a : a) ? c >> 1 : 2; }
static int yes_divide(int a, int b) { return b ? a / b : 0; }
static int yes_size(char c, int *a) { return sizeof c + sizeof a; }
static int yes_generic(int x) { _Generic(x, int: x, default: global) = 4; return x; }

/* Results */
static unsigned char yes_byte(int x) { return x; }
static short yes_short(long x) { return ~x; }
static _Bool yes_truth(long x) { return x; }
static int yes_between(int x) { return x > 1 && x < 5; }
static unsigned yes_outside(int x) { return x < 1 || x > 5; }
static int yes_same(int x) { return x; }
static int yes_global(void) { return global; }
static const char *yes_name(void) { return __func__; }
static const char *yes_text(void) { return "one object"; }
static void yes_store(int *p, int x) { if (!p) return; *p = x; }
static enum colour yes_colour(enum colour c) { return c == RED ? GREEN : c + 1; }

/* Statements */
static int yes_sign(int x) { if (x < 0) return -1; else if (x > 0) return 1; return 0; }
static int yes_sum(int n) {
  int sum = 0;
  for (int i = 0; i < n; i++) { if (i == 2) continue; if (i == 9) break; sum += i; }
  do { if (n > 3) break; sum++; } while (0);
  return sum;
}
static int yes_switch(int x) {
  int r = 0;
  switch (x) { case 0: r++; case 1: r += 2; break; default: r = 9; case 5 ... 7: return r + 1; }
  return r;
}
static int yes_duff(int n) {
  int r = 0;
  switch (n & 1) { case 0: do { r += 3; case 1: r++; } while (--n > 0); }
  return r;
}
static int yes_labels(int x) {
again:
  if (x > 9) goto done;
  x += 4;
  goto again;
done:
  return x;
}
static int yes_into_dead(int never, int x) { if (x) goto inside; if (never) { inside: return 5; } return 6; }
static int yes_array(int x) { int a[4] = {x}; struct pair p = {.right = x}; return a[0] + a[3] + p.left + p.right; }
static int yes_update(struct pair *p, int x) { p->left += x; p->right++; return p->left - p->right; }
static int yes_nested(int x) { int y = yes_square(x); return yes_bump(y) + yes_sum(y) + y; }

/* Names */
static int yes_shadowed(int x) { number n = sizeof(struct pair); return global + n + GREEN + x; }
static int yes_swap(int a, int b) { return a * 10 + b; }

static unsigned long yes_read(const void *p) { unsigned v; memcpy(&v, p, sizeof v); return v; }
static void yes_copy(void *to, const void *from, int bytes) { memcpy(to, from, bytes); }
static char *yes_copied(char *to) { return memcpy(to, "ab", 2); }

/* Still needed as functions after they have been inlined. */
static int yes_in_table(int x) { return x + 1; }
static int yes_called_early(int x);
static int (*table[])(int) = {yes_in_table};
int early(int x) { return yes_called_early(x); }
static int yes_called_early(int x) { return x + 2; }

void shadowing(void) {
  int global = 1000, number = 2, a = 1, b = 2;
  struct pair { char c[100]; };
  enum { GREEN = 77 };
  SHOW(yes_shadowed(global + number + GREEN + sizeof(struct pair)));
  SHOW(yes_swap(b, a));
}

void lifetimes(void) {
  int round = 0, late = 1, *pointer = &global;
  for (int i = 0; i < 2; i++) { escaped = pointer; SHOW(yes_after_write(late)); pointer = &late; }
again:
  SHOW(yes_array(round) + yes_labels(round));
  if (round) goto done;
  int kept = 41;
done:
  SHOW(kept);
  if (!round++) goto again;
}

int main(void) {
  int x = 3, taken = 4, zero = 0;
  long big = 0x1234567890;
  char from[] = "0123456789abcdefghij", to[24] = {0};
  struct pair pair = {1, 2};

  SHOW(yes_square(count())); SHOW(yes_square(x++)); SHOW(yes_ignore(count())); SHOW(calls + x);
  SHOW(yes_narrow(200, -1, 256)); SHOW(yes_narrow(big, big, big)); SHOW(yes_narrow(x * 60, -x, 0.5));
  SHOW(yes_widen(-x)); SHOW(yes_widen(4000000000u)); SHOW(yes_truncate(big)); SHOW(yes_truncate(9.9));
  printf("%a %a %a\n", yes_half(0.1), yes_half(x), yes_ratio(1, 2731));
  SHOW(yes_bump(x)); SHOW(yes_bump(1)); SHOW(yes_address(x)); SHOW(yes_address(1)); SHOW(x);
  escaped = &taken;
  SHOW(yes_after_write(taken)); global = 3; SHOW(yes_after_write(global));
  SHOW(yes_many(x, 2, count(), x + 1, yes_square(x), -x, yes_sign(x), big));
  SHOW(yes_apply(yes_square, 5)); SHOW(yes_apply(0, 5));
  SHOW(yes_choose(x, 0, 1)); SHOW(yes_divide(1, 0)); SHOW(yes_size(x, &taken));
  SHOW(yes_either(x, 0)); SHOW(yes_either(zero, 1)); SHOW(-yes_outside(x + 9));
  SHOW(yes_generic(x + 1)); SHOW(yes_generic(zero)); SHOW(zero);

  SHOW(yes_byte(-x)); SHOW(yes_byte(300)); SHOW(yes_short(big)); SHOW(yes_truth(1L << 40));
  SHOW(yes_between(x) + yes_between(9) * 2 + !yes_between(taken));
  SHOW(x < 2 ? yes_between(x) : yes_between(x + 1) || yes_sign(x));
  SHOW((x + 1) * ((x + 2) * ((x + 3) * yes_sum(x) + yes_square(x + 1)) + yes_same(x + 2)));
  SHOW((x = 5, zero = yes_same(x), x++, zero)); SHOW(yes_global());
  printf("%s %d\n", yes_name(), yes_text() == yes_text());
  yes_store(0, 1); yes_store(&taken, 8); SHOW(taken); SHOW(yes_colour(RED)); SHOW(yes_colour(x));

  for (int i = -1; i < 12; i += yes_sign(1)) {
    SHOW(yes_sign(i) + yes_sum(i) * yes_switch(i) + yes_duff(i) + yes_labels(i) + yes_nested(i));
    switch (yes_switch(i)) { case 2: SHOW(yes_switch(i + 1)); continue; default: SHOW(yes_sum(4)); }
  }
  SHOW(yes_switch(0)); SHOW(yes_switch(1)); SHOW(yes_switch(3)); SHOW(yes_switch(6));
  SHOW(yes_duff(4)); SHOW(yes_duff(3)); SHOW(yes_into_dead(0, 1)); SHOW(yes_into_dead(0, 0));
  SHOW(yes_update(&pair, yes_update(&pair, x))); SHOW(sizeof yes_byte(count())); SHOW(calls);
  SHOW(((int[]){yes_square(x), yes_sign(x)})[0]);

  SHOW(yes_read(from + x));
  yes_copy(to, from, 16); yes_copy(to + 1, from + x, 8); yes_copy(to + 16, from, 1);
  yes_copy(to + 17, from + 9, 3); yes_copy(to, from + 10, x - 5);
  printf("%s\n", yes_copied(to + 2) - 2);
  SHOW(table[0](yes_in_table(1)) + early(yes_called_early(1)));
  shadowing();
  lifetimes();
  return 0;
}
