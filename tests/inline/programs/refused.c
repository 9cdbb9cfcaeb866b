/* No no_ function may be inlined, and the program must print what it does without inlining. */
#include <setjmp.h>
#include <stdarg.h>
int printf(const char *, ...);
void *alloca(unsigned long);
#define SHOW(value) printf("%d: %ld\n", __LINE__, (long)(value))

struct pair { int left, right; };
jmp_buf place;

static int no_recursive(int n) { return n ? n * no_recursive(n - 1) : 1; }
static int no_variadic(int n, ...) {
  va_list rest;
  va_start(rest, n);
  return n + va_arg(rest, int);
}
static int no_alloca(int n) { char *p = alloca(n); return p[n - 1] = 1; }
static int no_bracketed_alloca(int n) { char *p = (alloca)(n); return p[n - 1] = 1; }
static int no_vla(int n) { if (n < 0) return 0; char first = 1, a[n]; return a[n - 1] = first; }
static int no_hidden_vla(int n) { struct { char c; } a[n]; return a[n - 1].c = 1; }
static int no_setjmp(int n) { if (setjmp(place)) return n; longjmp(place, 1); return 0; }
static int no_computed_goto(int n) { void *to[] = {&&a, &&b}; goto *to[n]; a: return 1; b: return 2; }
static int no_assembly(int n) { __asm__("nop"); return n; }
static int no_struct_argument(struct pair p) { return ++p.left; }
static struct pair no_struct_result(int n) { struct pair p = {n, n}; return p; }
static long double no_long_double(long double x) { return x * 2; }
static int no_large_frame(int n) { char a[4096]; a[n] = 2; return a[n]; }

/* Sharing one variable is right too, and is what chibicc's trees do. */
static int counter(void) { static int n; return ++n; }
static int is_odd(int n);
static int is_even(int n) { return !n || is_odd(n - 1); }
static int is_odd(int n) { return n && is_even(n - 1); }
static int leaves_early(int n) { return 1 + ({ if (n) return 5; 2; }); }

#ifdef __TINYC__
#undef __attribute__
__attribute__((noinline)) static int no_noinline(int n);
static int no_noinline(int n) { return n; }
__attribute__((weak)) int no_weak(int n) { return n; }
static int no_old_style(c) char c; { return c; }
static void report(int *p) { SHOW(*p); }
static int no_cleanup(int n) { int x __attribute__((cleanup(report))) = n; return x; }
static void *no_frame_address(void) { return __builtin_frame_address(0); }

static int named_by_assembly(void) { return 11; }
int call_by_assembly(void) { int r; __asm__("call named_by_assembly" : "=a"(r)); return r; }
static int renamed(void) { return 12; }
int by_other_name(void);
__asm__(".set by_other_name, renamed");

static int packed_size(void) {
#pragma pack(push, 1)
  struct { char c; int i; } tight;
#pragma pack(pop)
  struct { char c; int i; } loose;
  return sizeof tight * 100 + sizeof loose;
}
#pragma pack(2)

void only_tinycc(void) {
  SHOW(no_noinline(1) + no_weak(2) + no_old_style(300) + no_cleanup(4));
  SHOW(no_frame_address() == __builtin_frame_address(0));
  SHOW(named_by_assembly() + renamed()); SHOW(call_by_assembly()); SHOW(by_other_name());
  SHOW(packed_size());
}
#endif

int main(void) {
  struct pair pair = {1, 2};
  long sum = 0;

  /* These would overflow the stack if a copy did not give its memory back. */
  for (int i = 0; i < 100000; i++)
    sum += no_alloca(1000) + no_bracketed_alloca(1000) + no_vla(1000) + no_hidden_vla(1000) +
           leaves_early(i & 1);
  SHOW(sum); SHOW(no_vla(-1)); SHOW(no_recursive(5)); SHOW(no_variadic(1, 2)); SHOW(no_setjmp(3));
  SHOW(no_computed_goto(0) + no_computed_goto(1)); SHOW(no_assembly(1));
  SHOW(no_struct_argument(pair)); SHOW(pair.left); SHOW(no_struct_result(4).right);
  SHOW(no_long_double(2)); SHOW((sum + 1) * (sum < 2) + no_large_frame(sum & 7) + no_large_frame(1));
  SHOW(counter()); SHOW(counter()); SHOW(is_odd(7));
#ifdef __TINYC__
  only_tinycc();
#endif
  return 0;
}
