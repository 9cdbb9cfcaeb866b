#include "box2d/box2d.h"
#include "driver.h"

/* Boxes and balls, some hinged in pairs, fall onto a floor. */
int main(int argc, char **argv) {
    b2World world({0, -10});
    b2BodyDef place;
    b2EdgeShape floor;
    b2PolygonShape box;
    b2CircleShape ball;
    floor.SetTwoSided({-90, 0}, {90, 0}), box.SetAsBox(0.45f, 0.45f), ball.m_radius = 0.5f;
    world.SetAllowSleeping(false);
    b2Body *last = world.CreateBody(&place);
    last->CreateFixture(&floor, 0);
    place.type = b2_dynamicBody;
    for (int i = 0; i < 120; i++) {
        place.position.Set(i % 12 * 1.1 + next_fraction() / 9, 1 + i / 12 * 1.1);
        place.bullet = i % 10 == 0;
        b2Body *body = world.CreateBody(&place);
        body->CreateFixture(i % 3 ? (b2Shape *)&box : &ball, 1);
        if (i % 4 == 1) {
            b2RevoluteJointDef hinge;
            hinge.Initialize(body, last, place.position), world.CreateJoint(&hinge);
        }
        last = body;
    }
    for (int round = atoi(argv[1]); round--;)
        world.Step(1.0f / 60, 4, 2);
    report(&last->GetPosition(), sizeof(b2Vec2));
}
