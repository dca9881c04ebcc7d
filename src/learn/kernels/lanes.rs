//! One SIMD register with ordinary operators, and the dispatch of kernels at run time.

use std::ops::{Add, Div, Mul, Neg, Sub};

use bytemuck::{Pod, cast_slice_mut};
use pulp::Simd;

/// For [`dispatch!`]. The bound makes the closure `FnOnce` and nothing more. Left to inference it
/// would be `Fn`, and be called through a shim that is not inlined and lacks the instruction set.
#[doc(hidden)]
#[inline(always)]
pub fn run<S: Simd, R>(simd: S, kernel: impl FnOnce() -> R) -> R {
    simd.vectorize(kernel)
}

/// `dispatch!(kernel(a, b))` calls `kernel(simd, a, b)` with the best instruction set. The kernel
/// is generic over `pulp::Simd`; it and all that it calls must be `#[inline(always)]`.
#[doc(hidden)]
#[macro_export]
macro_rules! dispatch {
    ($kernel:ident($($argument:expr),* $(,)?)) => {
        match $crate::compute::instruction_set() {
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V4(simd) => {
                $crate::learn::kernels::run(simd, #[inline(always)] || $kernel(simd, $($argument),*))
            }
            #[cfg(target_arch = "x86_64")]
            pulp::Arch::V3(simd) => {
                $crate::learn::kernels::run(simd, #[inline(always)] || $kernel(simd, $($argument),*))
            }
            #[cfg(target_arch = "aarch64")]
            pulp::Arch::Neon(simd) => {
                $crate::learn::kernels::run(simd, #[inline(always)] || $kernel(simd, $($argument),*))
            }
            _ => $kernel(pulp::Scalar::new(), $($argument),*),
        }
    };
}

/// `f64` or `f32`, so that a kernel is written once for both. [`Lanes`] is the way to use it.
pub trait Real: Pod + Send + Sync {
    type Vector<S: Simd>: Pod;
    const FRACTION_BITS: u32;
    const EXPONENT_BIAS: u32;

    fn splat<S: Simd>(simd: S, value: f64) -> Self::Vector<S>;
    fn load_partial<S: Simd>(simd: S, values: &[Self]) -> Self::Vector<S>;
    fn store_partial<S: Simd>(simd: S, out: &mut [Self], a: Self::Vector<S>);
    fn total<S: Simd>(simd: S, a: Self::Vector<S>) -> Self;
    fn sqrt<S: Simd>(simd: S, a: Self::Vector<S>) -> Self::Vector<S>;
    fn apply<S: Simd>(
        simd: S,
        operation: Operation,
        a: Self::Vector<S>,
        b: Self::Vector<S>,
    ) -> Self::Vector<S>;
    fn mul_add<S: Simd>(simd: S, terms: [Self::Vector<S>; 3]) -> Self::Vector<S>;
    /// `if a < b { c } else { d }`
    fn select_less<S: Simd>(simd: S, operands: [Self::Vector<S>; 4]) -> Self::Vector<S>;
    /// Shifts each lane's bits to the left, or to the right if `places` is negative.
    fn shift<S: Simd>(a: Self::Vector<S>, places: i32) -> Self::Vector<S>;
}

#[derive(Clone, Copy)]
pub enum Operation {
    Add,
    Sub,
    Mul,
    Div,
    Min,
    Max,
    Or,
    Xor,
    And,
}

macro_rules! real {
    ($float:ident, $bits:ident, $vector:ident: $splat:ident $load:ident $store:ident $total:ident
     $sqrt:ident $mul_add:ident $less:ident $select:ident; $($operation:ident $method:ident)*) => {
        impl Real for $float {
            type Vector<S: Simd> = S::$vector;
            const FRACTION_BITS: u32 = $float::MANTISSA_DIGITS - 1;
            const EXPONENT_BIAS: u32 = $float::MAX_EXP as u32 - 1;

            #[inline(always)]
            fn splat<S: Simd>(simd: S, value: f64) -> S::$vector {
                simd.$splat(value as $float)
            }
            #[inline(always)]
            fn load_partial<S: Simd>(simd: S, values: &[Self]) -> S::$vector {
                simd.$load(values)
            }
            #[inline(always)]
            fn store_partial<S: Simd>(simd: S, out: &mut [Self], a: S::$vector) {
                simd.$store(out, a)
            }
            #[inline(always)]
            fn total<S: Simd>(simd: S, a: S::$vector) -> Self {
                simd.$total(a)
            }
            #[inline(always)]
            fn sqrt<S: Simd>(simd: S, a: S::$vector) -> S::$vector {
                simd.$sqrt(a)
            }
            #[inline(always)]
            fn apply<S: Simd>(simd: S, which: Operation, a: S::$vector, b: S::$vector) -> S::$vector {
                match which {
                    $(Operation::$operation => simd.$method(a, b),)*
                }
            }
            #[inline(always)]
            fn mul_add<S: Simd>(simd: S, [a, b, c]: [S::$vector; 3]) -> S::$vector {
                simd.$mul_add(a, b, c)
            }
            #[inline(always)]
            fn select_less<S: Simd>(simd: S, [a, b, c, d]: [S::$vector; 4]) -> S::$vector {
                simd.$select(simd.$less(a, b), c, d)
            }
            // pulp has no 64-bit shift; the compiler makes one of this loop.
            #[inline(always)]
            fn shift<S: Simd>(a: S::$vector, places: i32) -> S::$vector {
                let mut shifted = [a];
                for lane in cast_slice_mut::<S::$vector, $bits>(&mut shifted) {
                    *lane = if places < 0 { *lane >> -places } else { *lane << places };
                }
                shifted[0]
            }
        }
    };
}

real!(f64, u64, f64s: splat_f64s partial_load_f64s partial_store_f64s reduce_sum_f64s sqrt_f64s
    mul_add_e_f64s less_than_f64s select_f64s; Add add_f64s Sub sub_f64s Mul mul_f64s Div div_f64s
    Min min_f64s Max max_f64s Or or_f64s Xor xor_f64s And and_f64s);
real!(f32, u32, f32s: splat_f32s partial_load_f32s partial_store_f32s reduce_sum_f32s sqrt_f32s
    mul_add_e_f32s less_than_f32s select_f32s; Add add_f32s Sub sub_f32s Mul mul_f32s Div div_f32s
    Min min_f32s Max max_f32s Or or_f32s Xor xor_f32s And and_f32s);

/// A register of `T`. It adds, subtracts, multiplies and divides with its like or with an `f64`.
#[derive(Clone, Copy)]
pub struct Lanes<T: Real, S: Simd> {
    simd: S,
    /// pulp's own type: `S::f64s` or `S::f32s`.
    pub vector: T::Vector<S>,
}

impl<T: Real, S: Simd> Lanes<T, S> {
    pub const COUNT: usize = size_of::<T::Vector<S>>() / size_of::<T>();
    /// Whether the processor's own minimum and maximum give their second operand for a NaN.
    const KEEPS_NAN: bool = cfg!(target_arch = "x86_64") && Self::COUNT > 1;

    #[inline(always)]
    pub fn new(simd: S, vector: T::Vector<S>) -> Self {
        Self { simd, vector }
    }

    #[inline(always)]
    pub fn splat(simd: S, value: f64) -> Self {
        Self::new(simd, T::splat(simd, value))
    }

    /// The first `COUNT` of `values`.
    #[inline(always)]
    pub fn load(simd: S, values: &[T]) -> Self {
        Self::new(simd, bytemuck::pod_read_unaligned(bytemuck::cast_slice(&values[..Self::COUNT])))
    }

    /// Up to `COUNT` of `values`, then zeros.
    #[inline(always)]
    pub fn load_partial(simd: S, values: &[T]) -> Self {
        Self::new(simd, T::load_partial(simd, values))
    }

    #[inline(always)]
    pub fn store(self, out: &mut [T]) {
        out[..Self::COUNT].copy_from_slice(bytemuck::cast_slice(&[self.vector]));
    }

    #[inline(always)]
    pub fn store_partial(self, out: &mut [T]) {
        T::store_partial(self.simd, out, self.vector);
    }

    /// `value` in every lane.
    #[inline(always)]
    pub fn constant(self, value: f64) -> Self {
        Self::splat(self.simd, value)
    }

    /// The sum of the lanes.
    #[inline(always)]
    pub fn total(self) -> T {
        T::total(self.simd, self.vector)
    }

    /// `self * factor + addend`, fused where the processor can.
    #[inline(always)]
    pub fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self::new(self.simd, T::mul_add(self.simd, [self.vector, factor.vector, addend.vector]))
    }

    /// `other` if either is NaN.
    #[inline(always)]
    pub fn min(self, other: Self) -> Self {
        match Self::KEEPS_NAN {
            true => self.apply(Operation::Min, other),
            false => self.if_less(other, self, other),
        }
    }

    /// `other` if either is NaN.
    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        match Self::KEEPS_NAN {
            true => self.apply(Operation::Max, other),
            false => other.if_less(self, self, other),
        }
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self::new(self.simd, T::sqrt(self.simd, self.vector))
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        self.apply(Operation::Xor, self.sign_bit())
    }

    /// `if self < limit { then } else { otherwise }` in each lane.
    #[inline(always)]
    pub fn if_less(self, limit: Self, then: Self, otherwise: Self) -> Self {
        let operands = [self.vector, limit.vector, then.vector, otherwise.vector];
        Self::new(self.simd, T::select_less(self.simd, operands))
    }

    #[inline(always)]
    pub(super) fn sign_bit(self) -> Self {
        self.apply(Operation::And, self.constant(-0.0))
    }

    #[inline(always)]
    pub(super) fn apply(self, operation: Operation, other: Self) -> Self {
        Self::new(self.simd, T::apply(self.simd, operation, self.vector, other.vector))
    }

    #[inline(always)]
    pub(super) fn shift(self, places: i32) -> Self {
        Self::new(self.simd, T::shift::<S>(self.vector, places))
    }
}

macro_rules! operators {
    ($($operation:ident $method:ident),*) => {$(
        impl<T: Real, S: Simd> $operation for Lanes<T, S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.apply(Operation::$operation, other)
            }
        }

        impl<T: Real, S: Simd> $operation<f64> for Lanes<T, S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: f64) -> Self {
                self.apply(Operation::$operation, self.constant(other))
            }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);

impl<T: Real, S: Simd> Neg for Lanes<T, S> {
    type Output = Self;

    #[inline(always)]
    fn neg(self) -> Self {
        self.apply(Operation::Xor, self.constant(-0.0))
    }
}
