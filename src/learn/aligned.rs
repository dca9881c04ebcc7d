//! Vectors that start on a cache line, so that no register's load straddles two.

use aligned_vec::{AVec, ConstAlign};
use bytemuck::Pod;

pub(super) type Aligned<T> = AVec<T, ConstAlign<64>>;

pub(super) fn zeros<T: Pod>(length: usize) -> Aligned<T> {
    AVec::from_iter(64, std::iter::repeat_n(T::zeroed(), length))
}
