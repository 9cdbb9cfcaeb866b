#include "driver.h"
#include "lmdb.h"

int main(int argc, char **argv) {
    MDB_env *store;
    MDB_txn *change;
    MDB_dbi table;
    mdb_env_create(&store);
    mdb_env_set_mapsize(store, 1 << 26);
    mdb_env_open(store, "store", MDB_NOSUBDIR | MDB_NOLOCK | MDB_NOSYNC, 0600);
    mdb_txn_begin(store, NULL, 0, &change);
    mdb_dbi_open(change, NULL, 0, &table);
    long found = 0;
    for (int count = 1000 * atoi(argv[1]); count--;) {
        uint32_t number = next_random() % 20000;
        MDB_val key = {sizeof number, &number}, value = key;
        found += count % 4 ? !mdb_get(change, table, &key, &value)
                           : mdb_put(change, table, &key, &value, 0);
    }
    report(&found, sizeof found);
    return remove("store");
}
