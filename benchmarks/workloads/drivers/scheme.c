#include "driver.h"
#include "scheme.h"

static const char *PROGRAM =
    "(define (upto n) (if (= n 0) '() (cons n (upto (- n 1)))))"
    "(define (keep f l) (cond ((null? l) l) ((f (car l)) (cons (car l) (keep f (cdr l))))"
    "                         (else (keep f (cdr l)))))"
    "(define (sum l) (if (null? l) 0 (+ (car l) (sum (cdr l)))))"
    "(define (work n total) (if (= n 0) total"
    "  (work (- n 1) (+ total (sum (keep (lambda (x) (= 0 (remainder x 3))) (upto 90)))))))";

int main(int argc, char **argv) {
    char call[60];
    scheme *interpreter = scheme_init_new();
    scheme_set_output_port_file(interpreter, stdout);
    scheme_load_string(interpreter, PROGRAM);
    sprintf(call, "(display (work %d 0))", atoi(argv[1]));
    scheme_load_string(interpreter, call);
}
