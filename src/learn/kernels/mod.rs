//! The arithmetic that algorithms share. Everything here runs on the calling thread.

mod algebra;
mod elementary;
mod lanes;
mod lookahead;
mod products;
mod slices;
#[cfg(test)]
mod tests;

pub use algebra::{
    Cholesky, Eigen, Svd, add_lower_product, matmul, out_of_range, symmetric_eigen, thin_qr,
    thin_svd,
};
pub use lanes::{Lanes, Real, arch, run};
pub use lookahead::Lookahead;
pub use products::{add_combinations, add_gram, add_products, mirror_lower};
pub use slices::{axpy, dot, exp, ln, sigmoid, sum, tanh};

pub use crate::dispatch;
