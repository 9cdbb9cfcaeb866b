#include "driver.h"
#include "minisat/simp/SimpSolver.h"

/* Colours random graphs with four colours. */
int main(int argc, char **argv) {
    using namespace Minisat;
    const int nodes = 60, colours = 4;
    uint64_t sum = 0;
    for (int round = atoi(argv[1]); round--;) {
        SimpSolver solver;
        for (int node = 0; node < nodes; node++) {
            vec<Lit> some;
            for (int colour = 0; colour < colours; colour++)
                some.push(mkLit(solver.newVar()));
            solver.addClause(some);
        }
        for (int edge = 0; edge < 4.3 * nodes; edge++) {
            int a = next_random() % nodes, b = (a + 1 + next_random() % (nodes - 1)) % nodes;
            for (int colour = 0; colour < colours; colour++)
                solver.addClause(~mkLit(a * colours + colour), ~mkLit(b * colours + colour));
        }
        sum = sum * 31 + solver.solve();
        sum += solver.conflicts;
    }
    report(&sum, sizeof sum);
}
