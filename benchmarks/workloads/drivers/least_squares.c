#include "cminpack.h"
#include "driver.h"

enum { N = 24, WORK = 4 * N * N };

static int equations(void *data, int n, const double *x, double *errors, int flag) {
    for (int i = 0; i < n; i++)
        errors[i] = (3 - 2 * x[i]) * x[i] - (i ? x[i - 1] : 0) - 2 * (i + 1 < n ? x[i + 1] : 0) + 1;
    return 0;
}

static int residuals(void *data, int m, int n, const double *x, double *errors, int flag) {
    return equations(data, n, x, errors, flag);
}

int main(int argc, char **argv) {
    static double x[N], y[N], errors[N], work[WORK];
    int pivots[N];
    for (int round = atoi(argv[1]); round--;) {
        for (int i = 0; i < N; i++)
            x[i] = -1 - 9 * next_fraction(), y[i] = next_fraction() / 4 - 0.25;
        hybrd1(equations, NULL, N, x, errors, 1e-10, work, WORK);
        lmdif1(residuals, NULL, N, N, y, errors, 1e-4, pivots, work, WORK);
    }
    report(x, sizeof x), report(y, sizeof y);
}
