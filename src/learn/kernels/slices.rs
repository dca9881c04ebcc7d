//! Vectorised functions of slices of any length, in `f64` or `f32`.

use pulp::Simd;

use super::{Lanes, Real, dispatch};

macro_rules! in_place {
    ($($(#[$doc:meta])* $name:ident)*) => {$(
        $(#[$doc])*
        pub fn $name<T: Real>(values: &mut [T]) {
            #[inline(always)]
            fn kernel<T: Real, S: Simd>(simd: S, values: &mut [T]) {
                let mut chunks = values.chunks_exact_mut(Lanes::<T, S>::COUNT);
                for chunk in &mut chunks {
                    Lanes::load(simd, chunk).$name().store(chunk);
                }
                let tail = chunks.into_remainder();
                if !tail.is_empty() {
                    Lanes::load_partial(simd, tail).$name().store_partial(tail);
                }
            }
            dispatch!(kernel(values))
        }
    )*};
}

in_place! {
    /// [`Lanes::exp`] of each value.
    exp
    /// [`Lanes::ln`] of each value, which must be positive and normal.
    ln
    /// [`Lanes::sigmoid`] of each value.
    sigmoid
    /// [`Lanes::tanh`] of each value.
    tanh
}

/// Σ aᵢbᵢ over slices of one length.
pub fn dot<T: Real>(a: &[T], b: &[T]) -> T {
    #[inline(always)]
    fn kernel<T: Real, S: Simd>(simd: S, a: &[T], b: &[T]) -> T {
        let count = Lanes::<T, S>::COUNT;
        // Four sums hide the latency of an addition.
        let mut sums = [Lanes::<T, S>::splat(simd, 0.0); 4];
        let (a, b) = (a.chunks_exact(4 * count), b.chunks_exact(4 * count));
        for (a, b) in a.remainder().chunks(count).zip(b.remainder().chunks(count)) {
            sums[0] = Lanes::load_partial(simd, a).mul_add(Lanes::load_partial(simd, b), sums[0]);
        }
        for (a, b) in a.zip(b) {
            for (index, sum) in sums.iter_mut().enumerate() {
                let at = index * count;
                *sum = Lanes::load(simd, &a[at..]).mul_add(Lanes::load(simd, &b[at..]), *sum);
            }
        }
        ((sums[0] + sums[1]) + (sums[2] + sums[3])).total()
    }
    assert_eq!(a.len(), b.len());
    dispatch!(kernel(a, b))
}

pub fn sum<T: Real>(values: &[T]) -> T {
    #[inline(always)]
    fn kernel<T: Real, S: Simd>(simd: S, values: &[T]) -> T {
        let chunks = values.chunks_exact(Lanes::<T, S>::COUNT);
        let mut total = Lanes::load_partial(simd, chunks.remainder());
        for chunk in chunks {
            total = total + Lanes::load(simd, chunk);
        }
        total.total()
    }
    dispatch!(kernel(values))
}

/// y += factor × x
pub fn axpy<T: Real>(factor: f64, x: &[T], y: &mut [T]) {
    #[inline(always)]
    fn kernel<T: Real, S: Simd>(simd: S, factor: f64, x: &[T], y: &mut [T]) {
        let (factor, count) = (Lanes::<T, S>::splat(simd, factor), Lanes::<T, S>::COUNT);
        let (mut x, mut y) = (x.chunks_exact(count), y.chunks_exact_mut(count));
        for (x, y) in (&mut x).zip(&mut y) {
            Lanes::load(simd, x).mul_add(factor, Lanes::load(simd, y)).store(y);
        }
        let (x, y) = (Lanes::load_partial(simd, x.remainder()), y.into_remainder());
        x.mul_add(factor, Lanes::load_partial(simd, y)).store_partial(y);
    }
    assert_eq!(x.len(), y.len());
    dispatch!(kernel(factor, x, y))
}
