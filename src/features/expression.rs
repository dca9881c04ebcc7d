//! The formulas of `derive`: arithmetic, powers, `sqrt`, `log`, `exp` and `abs` over columns.

use crate::problem::{Code, Problem, Result, did_you_mean};

const MOST_STEPS: usize = 1000;
const MOST_NESTING: usize = 64;
const FUNCTIONS: [(&str, Step); 5] = [
    ("sqrt", Step::Sqrt),
    ("log", Step::Log),
    ("ln", Step::Log),
    ("exp", Step::Exp),
    ("abs", Step::Abs),
];

/// One step of a formula in postfix order.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    /// The model's input at this position.
    Input(usize),
    Constant(f64),
    Add,
    Subtract,
    Multiply,
    Divide,
    Power,
    Negate,
    Sqrt,
    /// The natural logarithm.
    Log,
    Exp,
    Abs,
}

impl Step {
    /// How many values it takes from the stack; it always leaves one.
    pub fn operands(self) -> usize {
        match self {
            Self::Input(_) | Self::Constant(_) => 0,
            Self::Negate | Self::Sqrt | Self::Log | Self::Exp | Self::Abs => 1,
            Self::Add | Self::Subtract | Self::Multiply | Self::Divide | Self::Power => 2,
        }
    }

    /// `right` means nothing to a step of one operand.
    fn apply(self, left: f64, right: f64) -> f64 {
        match self {
            Self::Add => left + right,
            Self::Subtract => left - right,
            Self::Multiply => left * right,
            Self::Divide => left / right,
            Self::Power => left.powf(right),
            Self::Negate => -left,
            Self::Sqrt => left.sqrt(),
            Self::Log => left.ln(),
            Self::Exp => left.exp(),
            Self::Abs => left.abs(),
            Self::Input(_) | Self::Constant(_) => left,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Expression(pub Vec<Step>);

impl Expression {
    /// `resolve` gives the formula that a name stands for.
    pub fn parse(text: &str, resolve: &mut dyn FnMut(&str) -> Result<Self>) -> Result<Self> {
        let mut parser = Parser { rest: text, steps: Vec::new(), nesting: 0, resolve };
        parser.sum()?;
        if !parser.rest.trim().is_empty() {
            return Err(parser.expected("an operator (a name with spaces needs backticks)"));
        }
        Ok(Self(parser.steps))
    }

    pub fn inputs(&self) -> impl Iterator<Item = usize> {
        self.0.iter().filter_map(|step| if let Step::Input(at) = step { Some(*at) } else { None })
    }

    /// Whether the steps leave exactly one value, and never lack an operand.
    pub fn is_well_formed(&self) -> bool {
        let mut steps = self.0.iter();
        let depth =
            steps.try_fold(0, |depth: usize, step| Some(depth.checked_sub(step.operands())? + 1));
        depth == Some(1)
    }

    /// Writes one value per row, or NaN where it is not finite. `read` fills in an input's cells.
    pub fn evaluate(&self, read: impl Fn(usize, &mut [f64]), out: &mut [f64]) {
        let mut stack: Vec<Vec<f64>> = Vec::new();
        let pop = |stack: &mut Vec<Vec<f64>>| stack.pop().expect("the formula is well formed");
        for &step in &self.0 {
            let values = match step {
                Step::Constant(value) => vec![value; out.len()],
                Step::Input(input) => {
                    let mut cells = vec![0.0; out.len()];
                    read(input, &mut cells);
                    cells
                }
                _ if step.operands() == 1 => {
                    pop(&mut stack).into_iter().map(|x| step.apply(x, 0.0)).collect()
                }
                _ => {
                    let (right, left) = (pop(&mut stack), pop(&mut stack));
                    left.into_iter().zip(right).map(|(x, y)| step.apply(x, y)).collect()
                }
            };
            stack.push(values);
        }
        for (slot, value) in out.iter_mut().zip(pop(&mut stack)) {
            *slot = if value.is_finite() { value } else { f64::NAN };
        }
    }
}

/// Recursive descent. Powers bind tightest and from the right, so `-x^2` is `-(x^2)`.
struct Parser<'a> {
    rest: &'a str,
    steps: Vec<Step>,
    nesting: usize,
    resolve: &'a mut dyn FnMut(&str) -> Result<Expression>,
}

impl<'a> Parser<'a> {
    fn sum(&mut self) -> Result<()> {
        self.chain(&[("+", Step::Add), ("-", Step::Subtract), ("−", Step::Subtract)], Self::product)
    }

    fn product(&mut self) -> Result<()> {
        self.chain(
            &[("*", Step::Multiply), ("×", Step::Multiply), ("/", Step::Divide)],
            Self::signed,
        )
    }

    fn chain(
        &mut self,
        operators: &[(&str, Step)],
        part: fn(&mut Self) -> Result<()>,
    ) -> Result<()> {
        part(self)?;
        while let Some(&(_, step)) = operators.iter().find(|(sign, _)| self.take(sign)) {
            part(self)?;
            self.push(&[step])?;
        }
        Ok(())
    }

    fn signed(&mut self) -> Result<()> {
        self.nesting += 1;
        if self.nesting > MOST_NESTING {
            return Err(refusal(format!("It nests more than {MOST_NESTING} deep.")));
        }
        if self.take("-") || self.take("−") {
            self.signed()?;
            self.push(&[Step::Negate])?;
        } else {
            self.take("+");
            self.operand()?;
            if self.take("^") || self.take("**") {
                self.signed()?;
                self.push(&[Step::Power])?;
            }
        }
        self.nesting -= 1;
        Ok(())
    }

    fn operand(&mut self) -> Result<()> {
        if self.take("(") {
            return self.rest_of_brackets();
        }
        if self.rest.starts_with(|first: char| first.is_ascii_digit() || first == '.') {
            let number = fast_float2::parse_partial::<f64, _>(self.rest).ok();
            let finite = number.filter(|(value, _)| value.is_finite());
            let (value, length) = finite.ok_or_else(|| self.expected("a finite number"))?;
            self.rest = &self.rest[length..];
            return self.push(&[Step::Constant(value)]);
        }
        let name = self.name()?;
        if !self.take("(") {
            let formula = (self.resolve)(name)?;
            return self.push(&formula.0);
        }
        let Some(&(_, step)) = FUNCTIONS.iter().find(|(known, _)| known.eq_ignore_ascii_case(name))
        else {
            let nearest = did_you_mean(name, FUNCTIONS.map(|(known, _)| known));
            let known = "sqrt, log, exp and abs";
            return Err(refusal(format!("`{name}` is not among the functions {known}.{nearest}")));
        };
        self.rest_of_brackets()?;
        self.push(&[step])
    }

    fn rest_of_brackets(&mut self) -> Result<()> {
        self.sum()?;
        if self.take(")") { Ok(()) } else { Err(self.expected("`)`")) }
    }

    fn name(&mut self) -> Result<&'a str> {
        let (name, rest) = if self.take("`") {
            self.rest.split_once('`').ok_or_else(|| self.expected("a closing backtick"))?
        } else {
            let ends_name = |next: char| !(next.is_alphanumeric() || "_.".contains(next));
            self.rest.split_at(self.rest.find(ends_name).unwrap_or(self.rest.len()))
        };
        if name.is_empty() {
            return Err(self.expected("a column, a number or `(`"));
        }
        self.rest = rest;
        Ok(name)
    }

    /// Skips spaces, and then `sign` if it is next.
    fn take(&mut self, sign: &str) -> bool {
        self.rest = self.rest.trim_start();
        self.rest.strip_prefix(sign).map(|rest| self.rest = rest).is_some()
    }

    fn push(&mut self, steps: &[Step]) -> Result<()> {
        self.steps.extend(steps);
        if self.steps.len() > MOST_STEPS {
            return Err(refusal(format!("It has more than {MOST_STEPS} parts.")));
        }
        Ok(())
    }

    fn expected(&self, what: &str) -> Problem {
        let next: String = self.rest.trim().chars().take(20).collect();
        let place = if next.is_empty() { "the end".to_owned() } else { format!("\"{next}\"") };
        refusal(format!("Expected {what} at {place}."))
    }
}

fn refusal(reason: String) -> Problem {
    Problem::new(Code::InvalidField, format!("The formula cannot be read. {reason}"))
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    /// With x = 3 and `floor area` = 4.
    fn value(text: &str) -> Result<f64> {
        let names = ["x", "floor area"];
        let mut resolve = |name: &str| match names.iter().position(|known| *known == name) {
            Some(input) => Ok(Expression(vec![Step::Input(input)])),
            None => Err(Problem::unknown_column(name, names)),
        };
        let formula = Expression::parse(text, &mut resolve)?;
        assert!(formula.is_well_formed());
        let mut out = [0.0];
        formula.evaluate(|input, cells| cells.fill(3.0 + input as f64), &mut out);
        Ok(out[0])
    }

    #[test]
    fn follows_the_usual_precedence() {
        for (text, expected) in [
            ("1 + 2 * x", 7.0),
            ("10 - x - 2", 5.0),
            ("12 / x / 2", 2.0),
            ("-x^2", -9.0),
            ("2 ** x ** 2", 512.0),
            ("2^-1 * (x + 1)", 2.0),
            ("sqrt(x*x + `floor area`^2)", 5.0),
            ("ABS(log(exp(-2))) + .5e1", 7.0),
        ] {
            assert_eq!(value(text).unwrap(), expected, "{text}");
        }
    }

    #[test]
    fn makes_a_gap_of_what_is_undefined() {
        assert!(value("1 / (x - 3)").unwrap().is_nan());
        assert!(value("log(-x)").unwrap().is_nan());
    }

    #[test]
    fn says_what_is_wrong() {
        for (text, hint) in [
            ("x +", "at the end"),
            ("(x", "`)`"),
            ("x x", "backticks"),
            ("sqr(x)", "Did you mean `sqrt`?"),
            ("floor_area", "Did you mean `floor area`?"),
            ("1e999", "finite"),
            (&"(".repeat(10_000), "nests"),
            (&"x+".repeat(10_000), "parts"),
        ] {
            let detail = value(text).unwrap_err().detail;
            assert!(detail.contains(hint), "{detail}");
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_text_is_a_value_or_a_refusal(text in "([x1.e()`^*/+ é-]|log|sqrt){0,24}") {
            match value(&text) {
                Ok(value) => prop_assert!(!value.is_infinite()),
                Err(problem) => prop_assert_eq!(problem.status, 422),
            }
        }
    }
}
