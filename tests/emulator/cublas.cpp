// A stand-in for libcublas: the two products that maskmul calls, by their definitions and with their argument checks.
#include <algorithm>
#include <complex>
#include <functional>

/// In driver.cpp.
int on_stream(void* stream, std::function<int()> work);
bool is_on_another_gpu(const void* address);
/// In the stand-in for cuBLASLt, which the loader must find before it loads this library.
extern "C" int cublas_lt_is_loaded();

namespace {

constexpr int SUCCESS = 0, INVALID_VALUE = 7;
constexpr int R_32F = 0, R_64F = 1, C_32F = 4, C_64F = 5, COMPUTE_32F = 68, COMPUTE_64F = 70;

struct Handle {
    void* stream;
    int scales_on_device;
};

/// By column, and transposed if `op` is 1.
struct Matrix {
    const void* values;
    int op, leading;
    long long stride;

    template <class T> T& at(int matrix, long long row, long long col) const {
        return static_cast<T*>(
            const_cast<void*>(values))[matrix * stride + (op ? col + row * leading : row + col * leading)];
    }
};

template <class T> int multiply(Handle handle, int m, int n, int k, int batch, const void* alpha, const void* beta,
                                Matrix a, Matrix b, Matrix c) {
    const T *scales[] = {static_cast<const T*>(alpha), static_cast<const T*>(beta)}, now[] = {*scales[0], *scales[1]};
    return on_stream(handle.stream, [=] {
        T alpha = handle.scales_on_device ? *scales[0] : now[0], beta = handle.scales_on_device ? *scales[1] : now[1];
        for (int matrix = 0; matrix < batch; ++matrix)
            for (long long place = 0; place < 1ll * m * n; ++place) {
                T sum = 0, &old = c.at<T>(matrix, place % m, place / m);
                for (int t = 0; t < k; ++t) sum += a.at<T>(matrix, place % m, t) * b.at<T>(matrix, t, place / m);
                old = beta == T(0) ? alpha * sum : alpha * sum + beta * old;
            }
        return SUCCESS;
    });
}

}  // namespace

extern "C" {

int cublasCreate_v2(Handle** handle) { return *handle = new Handle{}, cublas_lt_is_loaded() ? SUCCESS : INVALID_VALUE; }
int cublasDestroy_v2(Handle* handle) { return delete handle, SUCCESS; }
int cublasSetStream_v2(Handle* handle, void* stream) { return handle->stream = stream, SUCCESS; }
int cublasSetPointerMode_v2(Handle* handle, int mode) { return handle->scales_on_device = mode, SUCCESS; }

int cublasGemmStridedBatchedEx(Handle* handle, int op_a, int op_b, int m, int n, int k, const void* alpha,
                               const void* a, int type, int lda, long long stride_a, const void* b, int, int ldb,
                               long long stride_b, const void* beta, void* c, int, int ldc, long long stride_c,
                               int batch, int compute, int) {
    if (is_on_another_gpu(a) || is_on_another_gpu(b) || is_on_another_gpu(c)) return INVALID_VALUE;
    bool fits = lda >= (op_a ? k : m) && ldb >= (op_b ? n : k) && ldc >= m;
    if (!fits || compute != (type == R_32F || type == C_32F ? COMPUTE_32F : COMPUTE_64F)) return INVALID_VALUE;
    auto typed = type == R_32F   ? multiply<float>
                 : type == R_64F ? multiply<double>
                 : type == C_64F ? multiply<std::complex<double>>
                                 : multiply<std::complex<float>>;
    return typed(*handle, m, n, k, batch, alpha, beta, {a, op_a, lda, stride_a}, {b, op_b, ldb, stride_b},
                 {c, 0, ldc, stride_c});
}

int cublasGemmEx(Handle* handle, int op_a, int op_b, int m, int n, int k, const void* alpha, const void* a, int type,
                 int lda, const void* b, int, int ldb, const void* beta, void* c, int, int ldc, int compute, int) {
    return cublasGemmStridedBatchedEx(handle, op_a, op_b, m, n, k, alpha, a, type, lda, 0, b, type, ldb, 0, beta, c,
                                      type, ldc, 0, 1, compute, 0);
}
}
