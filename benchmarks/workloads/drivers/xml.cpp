#include <string>

#include "driver.h"
#include "tinyxml2.h"

int main(int argc, char **argv) {
    std::string text = "<orders>";
    for (int i = 0; i < 3000; i++) {
        std::string id = std::to_string(next_random());
        text += "<order id='" + id + "' state='open'><note>Tea &amp; cake, " + id + "</note>";
        text += next_random() % 3 ? "<paid/></order>\n" : "<!-- late --></order>\n";
    }
    text += "</orders>";
    for (int round = atoi(argv[1]); round--;) {
        tinyxml2::XMLDocument document, copy;
        document.Parse(text.c_str());
        document.DeepCopy(&copy);
        if (!round) {
            tinyxml2::XMLPrinter printer;
            copy.Print(&printer);
            report(printer.CStr(), printer.CStrSize());
        }
    }
}
