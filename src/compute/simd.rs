//! The one choice of instruction set, for the solvers' kernels and for the readers of text.

use std::sync::LazyLock;

use pulp::Arch;

/// The best instruction set of this processor. `FITD_SIMD=avx2` or `none` caps it, so that one
/// machine can run the code of others.
#[inline]
pub fn instruction_set() -> Arch {
    static CHOSEN: LazyLock<Arch> =
        LazyLock::new(|| capped(&std::env::var("FITD_SIMD").unwrap_or_default()));
    *CHOSEN
}

/// The proof that AVX2 and FMA may be used, for code that is written for them alone.
#[cfg(target_arch = "x86_64")]
#[inline]
pub fn avx2() -> Option<pulp::x86::V3> {
    match instruction_set() {
        Arch::V4(simd) => Some(*simd),
        Arch::V3(simd) => Some(simd),
        _ => None,
    }
}

fn capped(cap: &str) -> Arch {
    match cap {
        "" => Arch::new(),
        "none" => Arch::Scalar,
        #[cfg(target_arch = "x86_64")]
        "avx2" => pulp::x86::V3::try_new().map_or(Arch::Scalar, Arch::V3),
        _ => {
            tracing::warn!("FITD_SIMD is ignored: it must be `none`, or `avx2` on x86-64");
            Arch::new()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Without this, a run of the tests under a cap could pass on the wrong instruction set.
    #[test]
    fn keeps_to_the_cap_of_this_run() {
        let chosen = format!("{:?}", instruction_set());
        match std::env::var("FITD_SIMD").as_deref() {
            Ok("none") => assert_eq!(chosen, "Scalar"),
            Ok("avx2") => assert!(chosen.starts_with("V3"), "{chosen}"),
            _ => assert_eq!(chosen, format!("{:?}", Arch::new())),
        }
    }
}
