use ndarray::{array, aview1};

use super::*;
use crate::problem::Code;

/// (θ − c)ᵀA(θ − c) / 2 with c = (3, −2, 0.1).
struct Bowl;

impl Objective for Bowl {
    fn evaluate(
        &self,
        theta: &[f64],
        gradient: &mut [f64],
        hessian: Option<&mut Array2<f64>>,
    ) -> Result<f64> {
        let matrix = array![[2.0, 1.0, 0.0], [1.0, 2.0, 0.0], [0.0, 0.0, 1.0]];
        let offset = &aview1(theta) - array![3.0, -2.0, 0.1];
        gradient.copy_from_slice(&matrix.dot(&offset).to_vec());
        if let Some(hessian) = hessian {
            hessian.assign(&matrix);
        }
        Ok(offset.dot(&aview1(gradient)) / 2.0)
    }
}

fn search<'a>(penalty: &'a Penalty, context: &'a Context) -> Minimisation<'a> {
    Minimisation {
        objective: &Bowl,
        penalty,
        max_iterations: 500,
        tolerance: 1e-16,
        magnitude: 1.0,
        observe: &|_, _| Ok(ControlFlow::Continue(())),
        context,
    }
}

fn run_all(search: &Minimisation<'_>) -> [Solution; 3] {
    [
        gradient_descent(search, vec![1.0; 3], 0.2, None, &|_| ()).unwrap(),
        lbfgs(search, vec![1.0; 3], &|_| ()).unwrap(),
        newton(search, vec![1.0; 3]).unwrap().0,
    ]
}

#[test]
fn every_method_finds_the_minimum_with_exact_zeros() {
    // By hand: (A + diag(l2)) θ = Ac − l1 × sign θ, where Ac = (4, −1, 0.1).
    let cases = [
        (Penalty { l2: vec![1.0; 3], l1: vec![], signs: vec![] }, [1.625, -0.875, 0.05]),
        (Penalty { l2: vec![0.0; 3], l1: vec![0.5; 3], signs: vec![] }, [2.5, -1.5, 0.0]),
    ];
    for (penalty, expected) in cases {
        for solution in run_all(&search(&penalty, &Context::new(0))) {
            assert!(solution.converged);
            for (got, expected) in solution.state.theta.iter().zip(expected) {
                assert!((got - expected).abs() <= 1e-6 * f64::abs(expected), "{solution:?}");
            }
        }
    }
}

#[test]
fn no_tolerance_runs_every_iteration() {
    let (penalty, context) =
        (Penalty { l2: vec![0.0; 3], l1: vec![], signs: vec![] }, Context::new(0));
    for max_iterations in [0, 40] {
        let search = Minimisation { tolerance: 0.0, max_iterations, ..search(&penalty, &context) };
        assert!(run_all(&search).iter().all(|solution| solution.iterations == max_iterations));
    }
}

#[test]
fn a_rate_past_two_over_the_curvature_diverges() {
    let (penalty, context) =
        (Penalty { l2: vec![0.0; 3], l1: vec![], signs: vec![] }, Context::new(0));
    let run =
        |rate| gradient_descent(&search(&penalty, &context), vec![0.0; 3], rate, None, &|_| ());
    assert!(run(0.6).unwrap().converged);
    assert_eq!(run(0.7).unwrap_err().code, Code::Diverged);
}
