#include "kernels/cuda/runtime/libraries.hpp"

#include <cublas_v2.h>
#include <cufft.h>
#include <cufftXt.h>
#include <fmt/core.h>
#include <nvrtc.h>

#include <algorithm>

#include "kernels/cuda/runtime/check.hpp"
#include "kernels/cuda/runtime/loading.hpp"

namespace daqpipe::cuda {
namespace {

constexpr std::size_t kKeptPlans = 64;

void check(cufftResult status, std::source_location where = std::source_location::current()) {
  if (status != CUFFT_SUCCESS) library_failed("cuFFT", status, status == CUFFT_ALLOC_FAILED, where);
}

void check(cublasStatus_t status, std::source_location where = std::source_location::current()) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  library_failed("cuBLAS", status, status == CUBLAS_STATUS_ALLOC_FAILED, where);
}

cufftType type_of(const FftShape& shape) {
  const bool single = shape.precision == DType::float32;
  if (shape.kind == Fft::Kind::real_forward) return single ? CUFFT_R2C : CUFFT_D2Z;
  if (shape.kind == Fft::Kind::real_inverse) return single ? CUFFT_C2R : CUFFT_Z2D;
  return single ? CUFFT_C2C : CUFFT_Z2Z;
}

/// cuBLAS is column-major, so it sees the matrix transposed, and each vector as a column.
template <typename T>
void multiply_as(T one, auto gemv, auto gemm, cublasHandle_t blas, const ProductShape& shape,
                 const void* matrix, const void* in, void* out) {
  const T zero{};
  const auto* a = static_cast<const T*>(matrix);
  const auto* x = static_cast<const T*>(in);
  auto* y = static_cast<T*>(out);
  const std::int64_t m = shape.outputs;
  const std::int64_t k = shape.inputs;
  if (shape.vectors == 1) {
    check(gemv(blas, CUBLAS_OP_T, k, m, &one, a, k, x, 1, &zero, y, 1));
  } else {
    check(gemm(blas, CUBLAS_OP_T, CUBLAS_OP_N, m, shape.vectors, k, &one, a, k, x, k, &zero, y, m));
  }
}

std::string version_from(auto get_property) {
  int major = 0;
  int minor = 0;
  get_property(MAJOR_VERSION, &major);
  get_property(MINOR_VERSION, &minor);
  return fmt::format("{}.{}", major, minor);
}

}  // namespace

struct Libraries::FftPlan {
  explicit FftPlan(const FftShape& planned) : shape(planned) { check(cufftCreate(&handle)); }
  FftPlan(const FftPlan&) = delete;
  FftPlan& operator=(const FftPlan&) = delete;
  ~FftPlan() { cufftDestroy(handle); }

  FftShape shape;
  cufftHandle handle = 0;
  std::size_t work_bytes = 0;
};

Libraries::Libraries(cudaStream_t stream) : stream_(stream) {}

Libraries::~Libraries() {
  if (blas_ != nullptr) cublasDestroy(blas_);
}

void Libraries::move_to(cudaStream_t stream) {
  stream_ = stream;
  for (const FftPlan& plan : plans_) check(cufftSetStream(plan.handle, stream));
  if (blas_ != nullptr) check(cublasSetStream(blas_, stream));
}

void Libraries::plan_fft(const FftShape& shape) {
  const auto known = std::ranges::find(plans_, shape, &FftPlan::shape);
  if (known != plans_.end()) {
    plans_.splice(plans_.begin(), plans_, known);
  } else {
    const auto lock = lock_loading();
    std::list<FftPlan> fresh;
    FftPlan& plan = fresh.emplace_back(shape);
    long long length = shape.length;
    check(cufftSetAutoAllocation(plan.handle, 0));
    check(cufftMakePlanMany64(plan.handle, 1, &length, nullptr, 1, 0, nullptr, 1, 0, type_of(shape),
                              shape.rows, &plan.work_bytes));
    check(cufftSetStream(plan.handle, stream_));
    if (plans_.size() == kKeptPlans) plans_.pop_back();
    plans_.splice(plans_.begin(), fresh);
  }
  fft_work_.reserve(plans_.front().work_bytes);
}

void Libraries::fft(const FftShape& shape, std::byte* in, std::byte* out) {
  plan_fft(shape);
  const cufftHandle plan = plans_.front().handle;
  const bool forward = shape.kind == Fft::Kind::forward || shape.kind == Fft::Kind::real_forward;
  check(cufftSetWorkArea(plan, fft_work_.data()));
  check(cufftXtExec(plan, in, out, forward ? CUFFT_FORWARD : CUFFT_INVERSE));
}

void Libraries::start_blas() {
  if (blas_ != nullptr) return;
  const auto lock = lock_loading();
  check(cublasCreate(&blas_));
  check(cublasSetStream(blas_, stream_));
}

void Libraries::multiply(const ProductShape& shape, const std::byte* matrix, const std::byte* in,
                         std::byte* out) {
  const auto with = [&](auto one, auto gemv, auto gemm) {
    multiply_as(one, gemv, gemm, blas_, shape, matrix, in, out);
  };
  switch (shape.dtype) {
    case DType::float32: return with(1.0F, cublasSgemv_64, cublasSgemm_64);
    case DType::float64: return with(1.0, cublasDgemv_64, cublasDgemm_64);
    case DType::complex64: return with(cuComplex{1, 0}, cublasCgemv_64, cublasCgemm_64);
    default: return with(cuDoubleComplex{1, 0}, cublasZgemv_64, cublasZgemm_64);
  }
}

std::string library_versions() {
  int runtime = 0;
  int major = 0;
  int minor = 0;
  cudaRuntimeGetVersion(&runtime);
  nvrtcVersion(&major, &minor);
  return fmt::format("runtime {}.{}, NVRTC {}.{}, cuFFT {}, cuBLAS {}", runtime / 1000,
                     runtime % 1000 / 10, major, minor, version_from(cufftGetProperty),
                     version_from(cublasGetProperty));
}

}  // namespace daqpipe::cuda
