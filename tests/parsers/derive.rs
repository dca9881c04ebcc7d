//! The formulas of `derive`.

use fitd::features::{Expression, Step};

pub fn check(bytes: &[u8]) {
    let Ok(text) = str::from_utf8(bytes) else { return };
    let parse = |text: &str| {
        Expression::parse(text, &mut |name| Ok(Expression(vec![Step::Input(name.len() % 3)])))
    };
    let Ok(formula) = parse(text) else { return };
    assert!(formula.is_well_formed());
    // A stored model has no form for a constant that is not finite.
    assert!(!formula.0.iter().any(|step| matches!(step, Step::Constant(c) if !c.is_finite())));
    // Brackets change nothing, unless they pass the limit on nesting.
    assert!(parse(&format!("({text})")).ok().is_none_or(|bracketed| bracketed == formula));

    let columns = [[0.0, -1.0, 2.5], [f64::NAN, 1e308, -0.0], [1e-308, 3.0, -7.5]];
    let mut values = [0.0; 3];
    formula.evaluate(|input, cells| cells.copy_from_slice(&columns[input]), &mut values);
    assert!(!values.iter().any(|value| value.is_infinite()));
}
