#include "double-conversion/double-conversion.h"
#include "driver.h"

using namespace double_conversion;

int main(int argc, char **argv) {
    StringToDoubleConverter reader(0, 0, 0, "inf", "nan");
    double total = 0;
    for (int count = 1000 * atoi(argv[1]); count--;) {
        char text[40];
        StringBuilder builder(text, sizeof text);
        double value = next_fraction() / (1 + next_random() % 9999);
        DoubleToStringConverter::EcmaScriptConverter().ToShortest(value, &builder);
        int length = builder.position(), used;
        total += reader.StringToDouble(builder.Finalize(), length, &used) + used;
    }
    report(&total, sizeof total);
}
