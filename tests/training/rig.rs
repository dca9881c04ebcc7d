//! Made-up tables, and short ways to train on them and predict.

use fitd::{
    compute::{Context, Rng},
    model::{Model, PredictOptions},
    problem::{Problem, Result},
    table::{Description, InputReader, Limits, ReadOptions, Table, read_table},
    train::{self, DescribedTable, Inputs, Request, Trained},
};
use rand::RngExt;
use rand_distr::StandardNormal;
use serde_json::{Value, json};

pub struct Data(pub Table, pub Description);

/// A CSV file of this header and so many rows.
pub fn csv(header: &str, rows: usize, mut row: impl FnMut(usize, &mut Rng) -> String) -> String {
    let mut rng = Context::new(rows as u64).rng(0);
    (0..rows).fold(format!("{header}\n"), |file, at| file + &row(at, &mut rng) + "\n")
}

pub fn normal(rng: &mut Rng) -> f64 {
    rng.sample(StandardNormal)
}

impl Data {
    pub fn new(file: &str) -> Self {
        let (table, description) = read_table(file.as_bytes(), &ReadOptions::default()).unwrap();
        Self(table, description)
    }

    pub fn dataset(&self) -> DescribedTable<'_> {
        DescribedTable { table: &self.0, description: &self.1 }
    }

    pub fn run(
        &self,
        fields: &Value,
        validation: Option<&Data>,
        context: &Context,
    ) -> Result<Trained> {
        let request = request(fields)?;
        let validation = validation.map(Data::dataset);
        train::train(
            Inputs { request: &request, dataset: self.dataset(), validation },
            None,
            context,
        )
    }

    #[track_caller]
    pub fn train(&self, fields: Value) -> Trained {
        self.run(&fields, None, &Context::new(0))
            .unwrap_or_else(|problem| panic!("{fields}: {problem}"))
    }

    /// Why the request is refused before it is queued.
    #[track_caller]
    pub fn refusal(&self, fields: Value) -> Problem {
        request(&fields).and_then(|request| train::check(&request, &self.1, None, 1)).unwrap_err()
    }
}

pub fn request(fields: &Value) -> Result<Request> {
    fitd::fields::parse(merged(&json!({"dataset": "made-up"}), fields), "")
}

pub fn merged(base: &Value, more: &Value) -> Value {
    let fields = [base, more].into_iter().flat_map(|fields| fields.as_object().unwrap().clone());
    Value::Object(fields.collect())
}

/// The JSON reply to a body of any format.
pub fn try_predict(model: &Model, body: &str, options: PredictOptions) -> Result<Value> {
    let reader = InputReader::new(&model.inputs, &model.read_as);
    let (table, _) = reader.read(body.as_bytes(), &ReadOptions::default(), &Limits::default())?;
    let predictions = model.predict(&table, &options, &Context::new(0))?;
    let mut reply = json!({"warnings": predictions.warnings});
    for column in &predictions.columns {
        let mut list = b"[".to_vec();
        column.write_json(&mut list);
        list.push(b']');
        reply[column.name] = serde_json::from_slice(&list).unwrap();
    }
    Ok(reply)
}

#[track_caller]
pub fn predict(model: &Model, body: &str) -> Value {
    try_predict(model, body, PredictOptions::default()).unwrap()
}

#[track_caller]
pub fn predict_number(model: &Model, row: Value) -> f64 {
    predict(model, &row.to_string())["predictions"][0].as_f64().unwrap()
}

pub fn estimate(trained: &Trained, term: &str) -> f64 {
    trained.report.coefficients.iter().find(|found| found.term == term).unwrap().estimate
}

pub fn terms(trained: &Trained) -> Vec<&str> {
    trained.report.coefficients.iter().map(|found| &*found.term).collect()
}

pub fn findings(trained: &Trained) -> Vec<&str> {
    trained.report.diagnosis.iter().map(|finding| &*finding.code).collect()
}

#[track_caller]
pub fn assert_close(actual: f64, expected: f64, tolerance: f64) {
    assert!(
        (actual - expected).abs() <= tolerance,
        "{actual} is not within {tolerance} of {expected}"
    );
}
