//! What every long computation shares: threads, the reducer, cancelling and progress.

mod context;
mod huge_pages;
mod machine;
mod pacing;
mod pool;
mod progress;
mod reduce;
mod rows;
mod simd;

pub use context::{Context, Rng};
pub use huge_pages::{put_off_huge_pages, use_huge_pages};
pub use machine::{cores, total_memory};
pub use pool::training_pool;
pub use progress::{Monitor, Point, Progress};
pub use reduce::{fold, fold_stripes};
pub use rows::Rows;
#[cfg(target_arch = "x86_64")]
pub use simd::avx2;
pub use simd::instruction_set;
