// The workload of main.rs on SuiteSparse:GraphBLAS, with the delta matrices that FalkorDB puts around it: the graph is
// M, plus the entries of DP, minus those of DM, and a delta is flushed into M when it reaches a threshold.
//
//     peer stream VERTICES EDGES SKEWED ROWS ROUNDS EDITS QUERIES THREADS THRESHOLD HYPER_HASH EXACT
//     peer resize VERTICES EDGES
//
// FalkorDB masks a hop through M by the hop through DM. That also drops a vertex to which another, live edge leads. With
// EXACT, a hop that meets a deleted edge counts the edges instead, and subtracts the deleted ones.
//
// The Python wheel has the library and no header, so comparison/sections/changing.py defines the constants in capitals.

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

typedef uint64_t Index;
typedef void *Object;

extern Object GrB_BOOL, GrB_INT32, GxB_ANY_PAIR_BOOL, GxB_PLUS_PAIR_INT32, GrB_MINUS_INT32, GxB_PAIR_BOOL;
extern Object GrB_VALUEGT_INT32, GrB_DESC_RSC, GrB_DESC_RSCT0;
int GrB_init(int mode);
int GrB_Scalar_new(Object *, Object type);
int GrB_Scalar_setElement_BOOL(Object, bool);
int GrB_Matrix_new(Object *, Object type, Index rows, Index cols);
int GrB_Matrix_free(Object *);
int GrB_Matrix_clear(Object);
int GrB_Matrix_wait(Object, int mode);
int GrB_Matrix_nvals(Index *, Object);
int GrB_Matrix_resize(Object, Index rows, Index cols);
int GrB_Matrix_set_INT32(Object, int32_t value, int field);
int GxB_Matrix_build_Scalar(Object, const Index *rows, const Index *cols, Object value, Index count);
int GxB_Matrix_concat(Object, const Object *tiles, Index rows, Index cols, Object descriptor);
int GxB_Matrix_isStoredElement(Object, Index row, Index col);
int GrB_Matrix_setElement_BOOL(Object, bool, Index row, Index col);
int GrB_Matrix_removeElement(Object, Index row, Index col);
int GrB_Matrix_extractTuples_BOOL(Index *rows, Index *cols, bool *values, Index *count, Object);
int GrB_mxm(Object, Object mask, Object accum, Object semiring, Object a, Object b, Object descriptor);
int GrB_transpose(Object, Object mask, Object accum, Object a, Object descriptor);
int GrB_Matrix_eWiseAdd_BinaryOp(Object, Object mask, Object accum, Object op, Object a, Object b, Object descriptor);
int GrB_Matrix_select_INT32(Object, Object mask, Object accum, Object op, Object a, int32_t y, Object descriptor);

#define OK(call) ((call) < 0 ? (fprintf(stderr, "%s failed\n", #call), exit(1)) : (void)0)
#define GROWTHS 1000

static Index vertices, edges, is_skewed, rows, rounds, edits, queries, threads, threshold, hyper_hash, is_exact;
static Object m, dp, dm;
static pthread_barrier_t barrier;
static pthread_rwlock_t lock = PTHREAD_RWLOCK_INITIALIZER;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + time.tv_nsec * 1e-9;
}

static Index hash(Index seed) {
    Index bits = seed * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

static Index vertex(Index seed) {
    Index even = hash(seed) >> 32;
    Index fraction = is_skewed ? even * even >> 32 : even;
    return (fraction * vertices >> 32) * 2654435761 % vertices;
}

static Index nvals(Object matrix) {
    Index count;
    OK(GrB_Matrix_nvals(&count, matrix));
    return count;
}

static Object new_matrix(Object type, Index height, int sparsity) {
    Object matrix;
    OK(GrB_Matrix_new(&matrix, type, height, vertices));
    OK(GrB_Matrix_set_INT32(matrix, sparsity, SPARSITY_CONTROL));
    return matrix;
}

static void build_graph(void) {
    Index *from = malloc(edges * sizeof(Index));
    Index *to = malloc(edges * sizeof(Index));
    for (Index number = 0; number < edges; number++) {
        from[number] = vertex(2 * number);
        to[number] = vertex(2 * number + 1);
    }
    Object value;
    OK(GrB_Scalar_new(&value, GrB_BOOL));
    OK(GrB_Scalar_setElement_BOOL(value, true));
    m = new_matrix(GrB_BOOL, vertices, SPARSE | HYPERSPARSE);
    OK(GxB_Matrix_build_Scalar(m, from, to, value, edges));
    OK(GrB_Matrix_wait(m, MATERIALIZE));
    free(from);
    free(to);
}

static void edit(Index number) {
    bool inserts = number % 2 == 0;
    Index edge = inserts ? edges + number / 2 : number / 2;
    Index from = vertex(2 * edge);
    Index to = vertex(2 * edge + 1);
    bool is_in_m = GxB_Matrix_isStoredElement(m, from, to) == 0;
    if (inserts != is_in_m) {
        OK(GrB_Matrix_setElement_BOOL(inserts ? dp : dm, true, from, to));
    } else {
        OK(GrB_Matrix_removeElement(inserts ? dm : dp, from, to));
    }
}

// Flushes each delta that has `limit` entries, and finishes the pending work, as it must be before threads share a matrix.
static void synchronize(Index limit) {
    if (nvals(dm) >= limit) {
        OK(GrB_transpose(m, dm, NULL, m, GrB_DESC_RSCT0));
        OK(GrB_Matrix_clear(dm));
    }
    if (nvals(dp) >= limit) {
        OK(GrB_Matrix_eWiseAdd_BinaryOp(m, NULL, NULL, GxB_PAIR_BOOL, m, dp, NULL));
        OK(GrB_Matrix_clear(dp));
    }
    OK(GrB_Matrix_wait(m, MATERIALIZE));
    OK(GrB_Matrix_wait(dp, MATERIALIZE));
    OK(GrB_Matrix_wait(dm, MATERIALIZE));
}

// What a thread keeps from one query to the next.
typedef struct {
    Index number, checksum, capacity, *cols;
    Object frontier, added, deleted, counts;
} Reader;

static void hop(Reader *reader) {
    Object frontier = reader->frontier;
    bool adds = nvals(dp) > 0;
    bool deletes = nvals(dm) > 0;
    if (adds) {
        OK(GrB_mxm(reader->added, NULL, NULL, GxB_ANY_PAIR_BOOL, frontier, dp, NULL));
        adds = nvals(reader->added) > 0;
    }
    if (deletes) {
        OK(GrB_mxm(reader->deleted, NULL, NULL, is_exact ? GxB_PLUS_PAIR_INT32 : GxB_ANY_PAIR_BOOL, frontier, dm, NULL));
        deletes = nvals(reader->deleted) > 0;
    }
    if (deletes && is_exact) {
        Object counts = reader->counts;
        OK(GrB_mxm(counts, NULL, NULL, GxB_PLUS_PAIR_INT32, frontier, m, NULL));
        OK(GrB_Matrix_eWiseAdd_BinaryOp(counts, NULL, NULL, GrB_MINUS_INT32, counts, reader->deleted, NULL));
        OK(GrB_Matrix_select_INT32(frontier, NULL, NULL, GrB_VALUEGT_INT32, counts, 0, NULL));
    } else {
        OK(GrB_mxm(frontier, deletes ? reader->deleted : NULL, NULL, GxB_ANY_PAIR_BOOL, frontier, m, deletes ? GrB_DESC_RSC : NULL));
    }
    if (adds) {
        OK(GrB_Matrix_eWiseAdd_BinaryOp(frontier, NULL, NULL, GxB_PAIR_BOOL, frontier, reader->added, NULL));
    }
}

static void query(Reader *reader, Index number) {
    OK(GrB_Matrix_clear(reader->frontier));
    for (Index row = 0; row < rows; row++) {
        OK(GrB_Matrix_setElement_BOOL(reader->frontier, true, row, hash(~(number * rows + row)) % vertices));
    }
    for (Index hops = 2 + number % 2; hops > 0; hops--) {
        hop(reader);
    }
    Index count = nvals(reader->frontier);
    if (count > reader->capacity) {
        reader->capacity = 2 * count;
        reader->cols = realloc(reader->cols, reader->capacity * sizeof(Index));
    }
    OK(GrB_Matrix_extractTuples_BOOL(NULL, reader->cols, NULL, &count, reader->frontier));
    for (Index entry = 0; entry < count; entry++) {
        reader->checksum += reader->cols[entry] + 1;
    }
}

static void *work(void *argument) {
    Reader *reader = argument;
    reader->frontier = new_matrix(GrB_BOOL, rows, SPARSE);
    reader->added = new_matrix(GrB_BOOL, rows, SPARSE);
    reader->deleted = new_matrix(is_exact ? GrB_INT32 : GrB_BOOL, rows, SPARSE);
    reader->counts = new_matrix(GrB_INT32, rows, SPARSE);
    for (Index round = 0; round < rounds; round++) {
        if (reader->number == 0) {
            pthread_rwlock_wrlock(&lock);
            for (Index number = round * edits; number < (round + 1) * edits; number++) {
                edit(number);
            }
            synchronize(threshold);
            pthread_rwlock_unlock(&lock);
        }
        pthread_barrier_wait(&barrier);
        Index first = round * queries + reader->number * queries / threads;
        Index end = round * queries + (reader->number + 1) * queries / threads;
        for (Index number = first; number < end; number++) {
            pthread_rwlock_rdlock(&lock);
            query(reader, number);
            pthread_rwlock_unlock(&lock);
        }
        pthread_barrier_wait(&barrier);
    }
    return NULL;
}

static void stream(void) {
    dp = new_matrix(GrB_BOOL, vertices, HYPERSPARSE);
    dm = new_matrix(GrB_BOOL, vertices, HYPERSPARSE);
    OK(GrB_Matrix_set_INT32(dp, hyper_hash, HYPER_HASH));
    OK(GrB_Matrix_set_INT32(dm, hyper_hash, HYPER_HASH));
    pthread_barrier_init(&barrier, NULL, threads);
    Reader *readers = calloc(threads, sizeof(Reader));
    pthread_t *handles = calloc(threads, sizeof(pthread_t));
    double start = now();
    for (Index thread = 0; thread < threads; thread++) {
        readers[thread].number = thread;
        pthread_create(&handles[thread], NULL, work, &readers[thread]);
    }
    Index checksum = 0;
    for (Index thread = 0; thread < threads; thread++) {
        pthread_join(handles[thread], NULL);
        checksum += readers[thread].checksum;
    }
    synchronize(1);
    printf("{\"seconds\": %f, \"checksum\": %lu, \"entries\": %lu}\n", now() - start, checksum, nvals(m));
}

// Finishes a step that began at `start`, and prints its field.
static void report(const char *before, const char *name, double start) {
    OK(GrB_Matrix_wait(m, MATERIALIZE));
    printf("%s\"%s\": {\"seconds\": %f, \"entries\": %lu}", before, name, now() - start, nvals(m));
}

static void resize(void) {
    Index n = vertices;
    double start = now();
    OK(GrB_Matrix_resize(m, n + 1000, n + 1000));
    report("{", "grow by 1,000", start);

    start = now();
    for (Index size = n + 1001; size <= n + 1000 + GROWTHS; size++) {
        OK(GrB_Matrix_resize(m, size, size));
        OK(GrB_Matrix_setElement_BOOL(m, true, size - 1, size - n));
    }
    report(", ", "grow by one, 1,000 times", start);

    start = now();
    OK(GrB_Matrix_resize(m, n - n / 10, n + 1000 + GROWTHS));
    report(", ", "drop a tenth of the rows", start);

    start = now();
    OK(GrB_Matrix_resize(m, n - n / 10, n - n / 10));
    report(", ", "drop a tenth of the columns", start);

    start = now();
    Object tiles[] = {m, m, m, m};
    OK(GrB_Matrix_new(&m, GrB_BOOL, 2 * (n - n / 10), 2 * (n - n / 10)));
    OK(GxB_Matrix_concat(m, tiles, 2, 2, NULL));
    OK(GrB_Matrix_free(&tiles[0]));
    report(", ", "concat, 2 by 2", start);
    puts("}");
}

int main(int count, char **words) {
    Index *settings[] = {&vertices, &edges,   &is_skewed, &rows,       &rounds,  &edits,
                         &queries,  &threads, &threshold, &hyper_hash, &is_exact};
    for (size_t word = 2; word < count && word - 2 < sizeof settings / sizeof *settings; word++) {
        *settings[word - 2] = strtoull(words[word], NULL, 10);
    }
    OK(GrB_init(NONBLOCKING));
    build_graph();
    if (strcmp(words[1], "stream") == 0) {
        stream();
    } else {
        resize();
    }
}
