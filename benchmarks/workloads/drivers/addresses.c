#include "driver.h"
#include "uriparser/Uri.h"

int main(int argc, char **argv) {
    enum { COUNT = 500 };
    char *text = read_input(argv[2]), *addresses[COUNT], written[400], escaped[2400];
    const char *forms[] = {
        "HTTP://someone@WWW.%s.example:8080/%s-and-more/../%%7E%s?query=%s&page=2",
        "https://[2001:db8::7]/%s?first=%s+and+%s#the-part-about-%s",
        "ftp://192.0.2.16/./%s_%s_%s_%s.tar"};
    for (int i = 0; i < COUNT; i++)
        addresses[i] = document(text, "", forms[i % 3], 1, "");
    uint64_t sum = 0;
    for (int round = atoi(argv[1]) * COUNT; round--;) {
        UriUriA uri;
        if (uriParseSingleUriA(&uri, addresses[round % COUNT], NULL))
            return 1;
        uriNormalizeSyntaxA(&uri), uriToStringA(written, &uri, sizeof written, NULL);
        uriEscapeA(written, escaped, URI_TRUE, URI_TRUE);
        sum = sum * 31 + (uriUnescapeInPlaceA(escaped) - escaped);
        uriFreeUriMembersA(&uri);
    }
    report(&sum, sizeof sum);
}
