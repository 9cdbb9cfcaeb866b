#include "driver.h"
#include "expat.h"

static uint64_t sum;

static void start(void *data, const char *name, const char **attributes) { sum += *name; }
static void text(void *data, const char *letters, int length) { sum = sum * 31 + length; }

int main(int argc, char **argv) {
    char *xml = document(read_input(argv[2]),
                         "<!DOCTYPE all [<!ENTITY own 'an entity'>]><all xmlns:n='urn:n'>",
                         "<n:item id='%s &amp; co' n:%s='a'>\n<%s/>%s &own; &#233;<!-- a note -->"
                         "<![CDATA[<raw>]]><?do it?></n:item>\n",
                         2000, "</all>");
    for (int round = atoi(argv[1]); round--;) {
        XML_Parser parser = XML_ParserCreateNS(NULL, '|');
        XML_SetHashSalt(parser, 1);
        XML_SetStartElementHandler(parser, start), XML_SetCharacterDataHandler(parser, text);
        if (!XML_Parse(parser, xml, strlen(xml), 1))
            return 1;
        sum += XML_GetCurrentLineNumber(parser);
        XML_ParserFree(parser);
    }
    report(&sum, sizeof sum);
}
