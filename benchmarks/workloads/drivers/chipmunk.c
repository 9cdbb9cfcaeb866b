#include "chipmunk/chipmunk.h"
#include "driver.h"

/* Boxes and balls, some pinned in pairs, fall onto a floor. */
int main(int argc, char **argv) {
    enum { BODIES = 150 };
    cpSpace *space = cpSpaceNew();
    cpSpaceSetGravity(space, cpv(0, -100)), cpSpaceSetIterations(space, 4);
    cpBody *ground = cpSpaceGetStaticBody(space), *bodies[BODIES];
    cpSpaceAddShape(space, cpSegmentShapeNew(ground, cpv(-900, 0), cpv(900, 0), 1));
    for (int i = 0; i < BODIES; i++) {
        cpBody *body = bodies[i] = cpSpaceAddBody(space, cpBodyNew(1, 20));
        cpBodySetPosition(body, cpv(i % 15 * 11 + next_fraction(), 8 + i / 15 * 11));
        cpShape *shape = i % 3 ? cpBoxShapeNew(body, 9, 9, 0) : cpCircleShapeNew(body, 5, cpvzero);
        cpShapeSetFriction(cpSpaceAddShape(space, shape), 0.7);
        if (i % 5 == 1)
            cpSpaceAddConstraint(space, cpPinJointNew(body, bodies[i - 1], cpvzero, cpvzero));
    }
    for (int round = atoi(argv[1]); round--;)
        cpSpaceStep(space, 1.0 / 120);
    cpVect places[BODIES];
    for (int i = 0; i < BODIES; i++)
        places[i] = cpBodyGetPosition(bodies[i]);
    report(places, sizeof places);
}
