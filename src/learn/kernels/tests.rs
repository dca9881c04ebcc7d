use ndarray::{Array2, s};
use rand::RngExt;

use super::*;
use crate::compute::Context;

fn random(rows: usize, columns: usize) -> Array2<f64> {
    let mut rng = Context::new(rows as u64).rng(columns as u64);
    Array2::from_shape_simple_fn((rows, columns), || rng.random_range(-1.0..1.0))
}

#[track_caller]
fn assert_close(got: &Array2<f64>, expected: &Array2<f64>) {
    let worst = (got - expected).fold(0.0_f64, |worst, error| worst.max(error.abs()));
    assert!(worst < 1e-11 && got.iter().all(|value| value.is_finite()), "off by {worst}");
}

#[test]
fn elementary_functions_agree_with_std() {
    type Case = (fn(&mut [f64]), fn(&mut [f32]), fn(f64) -> f64, fn(f64) -> f64);
    let cases: [Case; 4] = [
        (exp, exp, f64::exp, |x| x),
        (ln, ln, f64::ln, f64::exp),
        (sigmoid, sigmoid, |x| 1.0 / (1.0 + (-x).exp()), |x| x),
        (tanh, tanh, f64::tanh, |x| x),
    ];
    for (double, single, exact, domain) in cases {
        let inputs: Vec<f32> =
            (-1000..=1000).map(|n| domain(80.0 * (f64::from(n) / 1e3).powi(5)) as f32).collect();
        let mut singles = inputs.clone();
        let mut doubles: Vec<f64> = inputs.iter().map(|&x| x.into()).collect();
        single(&mut singles);
        double(&mut doubles);
        for ((&x, single), double) in inputs.iter().zip(singles).zip(doubles) {
            let expected = exact(x.into());
            assert!((double - expected).abs() <= 1e-15 * expected.abs(), "{x}: {double}");
            assert!((f64::from(single) - expected).abs() <= 5e-7 * expected.abs(), "{x}: {single}");
        }
    }
}

#[test]
fn elementary_functions_stay_finite_at_the_extremes() {
    let apply = |function: fn(&mut [f64])| {
        let mut values = [f64::NEG_INFINITY, -800.0, 0.0, f64::INFINITY, f64::NAN];
        function(&mut values);
        assert!(values[4].is_nan());
        [values[0], values[1], values[2], values[3].min(1e300)]
    };
    assert_eq!(apply(exp), [0.0, 0.0, 1.0, 1e300]);
    assert_eq!(apply(sigmoid), [0.0, 0.0, 0.5, 1.0]);
    assert_eq!(apply(tanh), [-1.0, -1.0, 0.0, 1.0]);
    assert!(Lanes::<f64, _>::splat(pulp::Scalar::new(), f64::NAN).exp().total().is_nan());
    for x in [0.0, 1e-300, 1e-9, 0.3, 0.42, 1.0] {
        let got = Lanes::<f64, _>::splat(pulp::Scalar::new(), x).ln_1p().total();
        assert!((got - x.ln_1p()).abs() <= 1e-15 * x);
    }
}

#[test]
fn slice_arithmetic_handles_every_tail() {
    for length in 0..70 {
        let x: Vec<f64> = (0..length).map(f64::from).collect();
        let mut y = vec![1.0; x.len()];
        axpy(2.0, &x, &mut y);
        assert_eq!(sum(&y), f64::from(length * length));
        assert_eq!(dot(&x, &y), x.iter().map(|x| x * (2.0 * x + 1.0)).sum::<f64>());
    }
}

#[test]
fn tiled_products_agree_with_plain_ones() {
    for (width, others, stride) in [(1, 1, 16), (7, 4, 48), (23, 9, 32), (163, 2, 16)] {
        let (x, y, w) = (random(width, stride), random(others, stride), random(1, stride));
        let cells = x.as_slice().unwrap();
        for (weights, left) in [(None, x.clone()), (w.as_slice(), &x * &w)] {
            let mut gram = Array2::ones((width, width));
            add_gram(cells, stride, weights, gram.view_mut());
            mirror_lower(gram.view_mut());
            assert_close(&gram, &(left.dot(&x.t()) + 1.0));
        }
        let mut products = Array2::zeros((others, width));
        add_products(y.as_slice().unwrap(), cells, stride, products.view_mut());
        assert_close(&products, &y.dot(&x.t()));
        let mut combined = y.clone();
        add_combinations(cells, stride, products.view(), combined.as_slice_mut().unwrap());
        assert_close(&combined, &(products.dot(&x) + &y));
    }
}

#[test]
fn factorisations_multiply_back() {
    let x = random(12, 7);
    let x = x.slice(s![..;-1, 1..]);
    let mut gram = Array2::zeros((6, 6));
    matmul(gram.view_mut(), false, x.t(), x, 1.0);
    assert_close(&gram, &x.t().dot(&x));

    let cholesky = Cholesky::new(gram.view()).unwrap();
    let mut solved = Array2::eye(6);
    cholesky.solve(solved.view_mut());
    assert_close(&solved.dot(&gram), &Array2::eye(6));
    assert_close(&solved, &cholesky.inverse());
    assert!(Cholesky::new((-&gram).view()).is_none());

    let Eigen { values, vectors } = symmetric_eigen(gram.view()).unwrap();
    assert!(values[0] > values[5]);
    assert_close(&(&vectors * &values).dot(&vectors.t()), &gram);
    let (q, r) = thin_qr(x);
    assert_close(&q.dot(&r), &x.to_owned());
    let Svd { u, values, v } = thin_svd(x).unwrap();
    assert_close(&(u * values).dot(&v.t()), &x.to_owned());
}
