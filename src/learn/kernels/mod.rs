//! The arithmetic that algorithms share. Everything here runs on the calling thread.

mod algebra;
mod distances;
mod elementary;
mod gram;
mod lanes;
mod prefetch;
pub(super) mod product;
mod slices;
pub(super) mod sparse;
#[cfg(test)]
mod tests;

pub use algebra::{
    Cholesky, Eigen, Svd, add_lower_product, matmul, out_of_range, symmetric_eigen, thin_qr,
    thin_svd,
};
pub use distances::squared_distances;
pub use gram::{add_gram, add_products, mirror_lower};
pub use lanes::{Lanes, Real, run};
pub use prefetch::{fetching, prefetch};
pub use product::add_combinations;
pub use slices::{axpy, dot, exp, ln, sigmoid, sum, tanh};

pub use crate::dispatch;
