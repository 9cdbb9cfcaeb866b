#include "ccd/ccd.h"
#include "driver.h"

/* A box is its centre: all have sides of 1, 2 and 3. */
static void farthest(const void *box, const ccd_vec3_t *direction, ccd_vec3_t *corner) {
    for (int i = 0; i < 3; i++)
        corner->v[i] = ((const ccd_vec3_t *)box)->v[i] + copysign(i + 1, direction->v[i]) / 2;
}

static void centre(const void *box, ccd_vec3_t *point) { *point = *(const ccd_vec3_t *)box; }

int main(int argc, char **argv) {
    ccd_t settings;
    CCD_INIT(&settings);
    settings.support1 = settings.support2 = farthest, settings.center1 = settings.center2 = centre;
    settings.max_iterations = 50;
    double sum = 0, depth;
    for (int round = atoi(argv[1]); round--;) {
        ccd_vec3_t a = {{0}}, b, direction, place;
        for (int i = 0; i < 3; i++)
            b.v[i] = 2 * next_fraction();
        if (!ccdMPRPenetration(&a, &b, &settings, &depth, &direction, &place))
            sum += depth;
        if (round % 8 == 0 && !ccdGJKPenetration(&a, &b, &settings, &depth, &direction, &place))
            sum += depth;
        sum += ccdGJKIntersect(&a, &b, &settings);
    }
    report(&sum, sizeof sum);
}
