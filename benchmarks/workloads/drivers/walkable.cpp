#include "Recast.h"
#include "driver.h"

/* From rough ground with pillars on it to a mesh of where one can walk. */
int main(int argc, char **argv) {
    const int side = 40, cells = 4 * (side - 1), count = 2 * (side - 1) * (side - 1);
    static float corners[side * side][3], low[3], high[3] = {side - 1, 9, side - 1};
    static int triangles[3 * count], *next = triangles;
    static unsigned char areas[count];
    for (int i = 0; i < side * side; i++) {
        corners[i][0] = i % side, corners[i][2] = i / side;
        corners[i][1] = next_random() % 30 ? next_fraction() / 3 : 4;
        const int offsets[] = {0, side, 1, 1, side, side + 1};
        if (i % side < side - 1 && i / side < side - 1)
            for (int offset : offsets)
                *next++ = i + offset;
    }
    rcContext context(false);
    for (int round = atoi(argv[1]); round--;) {
        rcHeightfield solid;
        rcCompactHeightfield open;
        rcContourSet contours;
        rcPolyMesh mesh;
        rcCreateHeightfield(&context, solid, cells, cells, low, high, 0.25f, 0.2f);
        rcMarkWalkableTriangles(&context, 45, *corners, side * side, triangles, count, areas);
        rcRasterizeTriangles(&context, *corners, side * side, triangles, areas, count, solid, 2);
        rcFilterLedgeSpans(&context, 8, 2, solid);
        rcBuildCompactHeightfield(&context, 8, 2, solid, open);
        rcErodeWalkableArea(&context, 1, open), rcMedianFilterWalkableArea(&context, open);
        rcBuildDistanceField(&context, open), rcBuildRegions(&context, open, 0, 8, 20);
        rcBuildContours(&context, open, 1.3f, 12, contours);
        if (!rcBuildPolyMesh(&context, contours, 6, mesh))
            return 1;
        if (!round)
            report(mesh.verts, mesh.nverts * 3 * sizeof *mesh.verts);
    }
}
