//! The flags of `fitd train`, and the job request that they spell. The server judges the values,
//! so that its rules and messages exist once.

use serde_json::{Map, Value, json};

use super::{algorithms, text::items};
use crate::train::INHERITABLE;

/// A flag's `NAME=VALUE`.
type Pair = (String, String);

#[derive(clap::Args)]
#[command(next_help_heading = "The model")]
pub struct Flags {
    /// The column to predict
    #[arg(short, long, value_name = "COLUMN", required_unless_present_any = ["algorithm", "task"])]
    target: Option<String>,
    /// auto (the default), or another that `fitd algorithms` lists
    #[arg(short, long)]
    algorithm: Option<String>,
    /// The model's name [default: DATASET-TARGET]
    #[arg(short, long, value_name = "NAME")]
    model: Option<String>,
    /// Free text to keep with the job and the version
    #[arg(long)]
    notes: Option<String>,
    /// Words to find them by, such as spring,baseline
    #[arg(long, alias = "tag", value_delimiter = ',')]
    tags: Option<Vec<String>>,
    /// Point the alias `default` at the new version, always or only if it validates better
    #[arg(long, value_name = "WHEN", num_args = 0..=1, require_equals = true)]
    #[arg(default_missing_value = "true", value_parser = ["true", "false", "if_better"])]
    promote: Option<String>,
    /// regression, classification, forecast, anomaly or recommend
    #[arg(long)]
    task: Option<String>,
    /// How much work auto may do: quick, normal or best
    #[arg(long)]
    effort: Option<String>,
    /// A parameter of the algorithm, such as lambda=1 or hidden=[64,32]; see `fitd algorithms NAME`
    #[arg(short, long = "param", value_name = "NAME=VALUE", value_parser = pair)]
    params: Vec<Pair>,
    /// Values to try, such as lambda=0,1,10 or degree=1,2,3
    #[arg(long, value_name = "NAME=VALUES", value_parser = pair)]
    search: Vec<Pair>,
    /// log or none
    #[arg(long, value_name = "TRANSFORM")]
    target_transform: Option<String>,
    /// squared, absolute, quantile, poisson, gamma or tweedie
    #[arg(long)]
    loss: Option<String>,
    /// For --loss quantile: the share of targets to lie below the prediction, such as 0.9
    #[arg(long, value_name = "LEVEL")]
    quantile: Option<f64>,
    /// For --loss tweedie: from 1 to 2 [default: 1.5]
    #[arg(long)]
    power: Option<f64>,
    /// A column that multiplies the predicted rate, such as the years insured
    #[arg(long, value_name = "COLUMN")]
    exposure: Option<String>,
    /// Let predictions only rise or only fall with a column, such as age=down; may be repeated
    #[arg(long, value_name = "COLUMN=up|down", value_parser = directions)]
    monotone: Vec<Value>,
    /// `balanced`, or weights such as yes=5,no=1
    #[arg(long, value_name = "WEIGHTS", value_parser = class_weights)]
    class_weights: Option<Value>,
    /// The positive one of two classes
    #[arg(long, value_name = "CLASS", allow_negative_numbers = true)]
    positive: Option<String>,
    /// The probability from which the positive class is predicted
    #[arg(long)]
    threshold: Option<f64>,
    /// What a false positive and a false negative cost, such as 50,250; it sets the threshold
    #[arg(long, value_name = "FP,FN", value_parser = costs)]
    costs: Option<Value>,
    /// For --task anomaly: the share of rows to flag [default: 0.01, or by the known cases]
    #[arg(long)]
    share: Option<f64>,
    /// For --task recommend: the column of users
    #[arg(long, value_name = "COLUMN")]
    user: Option<String>,
    /// For --task recommend: the column of items
    #[arg(long, value_name = "COLUMN")]
    item: Option<String>,
    /// Settings not to take from the name's default version
    #[arg(long, value_name = "FIELDS", value_delimiter = ',', value_parser = INHERITABLE)]
    clear: Vec<String>,
    /// The seed of every random choice
    #[arg(long)]
    seed: Option<u64>,
    /// End with the best model so far after about this long
    #[arg(long, alias = "time-limit-s", value_name = "SECONDS")]
    time_limit: Option<f64>,

    /// Learn from these columns alone
    #[arg(long, value_name = "COLUMNS", help_heading = "Features")]
    features: Vec<String>,
    /// Leave these columns out
    #[arg(long, value_name = "COLUMNS", help_heading = "Features")]
    exclude: Vec<String>,
    /// Read a column as number, category, text or datetime
    #[arg(long = "type", value_name = "COLUMN=TYPE", help_heading = "Features")]
    #[arg(value_parser = last_pair)]
    types: Vec<Pair>,
    /// Add a feature, such as 'area=width * depth'
    #[arg(long, value_name = "NAME=FORMULA", value_parser = pair, help_heading = "Features")]
    derive: Vec<Pair>,
    /// Add all products of the number features up to this degree
    #[arg(long, help_heading = "Features")]
    degree: Option<u32>,
    /// Let each number act as a curve of up to this many straight pieces
    #[arg(long, help_heading = "Features")]
    knots: Option<u32>,
    /// Whether to add formulas, pairs of categories and parts of words that help: true or false
    #[arg(long, help_heading = "Features")]
    generate: Option<bool>,
    /// standard, range or none
    #[arg(long, help_heading = "Features")]
    scaling: Option<String>,
    /// A column that says how many times each row counts
    #[arg(long, value_name = "COLUMN", help_heading = "Features")]
    weights: Option<String>,

    /// auto, none, holdout, kfold or dataset
    #[arg(long, value_name = "METHOD", help_heading = "Validation")]
    validation: Option<String>,
    /// The number of folds
    #[arg(long, help_heading = "Validation")]
    folds: Option<u32>,
    /// The share of rows in a holdout
    #[arg(long, help_heading = "Validation")]
    fraction: Option<f64>,
    /// Keep rows with the same value in this column in one fold
    #[arg(long, value_name = "COLUMN", help_heading = "Validation")]
    group_by: Option<String>,
    /// Predict rows only from those before them in this column
    #[arg(long, value_name = "COLUMN", help_heading = "Validation")]
    order_by: Option<String>,
    /// Validate on this stored dataset
    #[arg(long, value_name = "REF", help_heading = "Validation")]
    pub validation_dataset: Option<String>,
    /// Also fit on growing shares of the rows, to see whether more data would help
    #[arg(long, help_heading = "Validation")]
    learning_curve: bool,

    #[command(flatten)]
    forecast: ForecastFlags,
}

// The fields of a job that only a forecast takes.
#[derive(clap::Args)]
#[command(next_help_heading = "Forecasts")]
pub struct ForecastFlags {
    /// The column that says when each row happened; also for --task recommend
    #[arg(long, value_name = "COLUMN")]
    time: Option<String>,
    /// The columns that tell the series apart; '' makes all rows one series
    #[arg(long, value_name = "COLUMNS")]
    series: Vec<String>,
    /// How many periods ahead to forecast
    #[arg(long, value_name = "PERIODS")]
    pub horizon: Option<usize>,
    /// The length of a period, such as day, business_day, week, month or '15 minutes'
    #[arg(long)]
    step: Option<String>,
    /// The seasons' lengths in periods, such as 24,168 [default: by the step]
    #[arg(long, value_name = "LENGTHS", value_delimiter = ',')]
    seasons: Option<Vec<f64>>,
    /// Columns whose coming values are known, such as a planned promotion
    #[arg(long, value_name = "COLUMNS")]
    known_ahead: Vec<String>,
    /// How several rows in a period are joined: sum, mean or last
    #[arg(long, value_name = "HOW")]
    aggregate: Option<String>,
    /// What a period without rows is: zero or gap
    #[arg(long, value_name = "WHAT")]
    fill: Option<String>,
}

impl ForecastFlags {
    /// Those that were given.
    pub fn fields(&self, dataset: &Value) -> Map<String, Value> {
        let columns = |given| {
            column_list(given, dataset)
                .map(|names| Vec::from_iter(names.into_iter().filter(|it| !it.is_empty())))
        };
        let fields = without_nulls(json!({
            "time": self.time,
            "series": columns(&self.series),
            "horizon": self.horizon,
            "step": self.step,
            "seasons": self.seasons,
            "known_ahead": columns(&self.known_ahead),
            "aggregate": self.aggregate,
            "fill": self.fill,
        }));
        fields.as_object().cloned().unwrap_or_default()
    }
}

impl Flags {
    /// The request to train on `dataset`, which like `algorithms` is as the server describes it.
    pub fn request(&self, dataset: &Value, algorithms: &Value) -> Value {
        let algorithm = self.algorithm.as_ref().and_then(|name| algorithms::find(algorithms, name));
        // `hidden=8,4` is a list, so `hidden=8` must be one too.
        let shaped = |name: &str, value: Value| {
            let mut known = algorithm.into_iter().flat_map(|found| items(&found["parameters"]));
            let is_list = known.any(|it| it["name"] == name && it["schema"]["type"] == "array");
            if is_list && value.is_number() { json!([value]) } else { value }
        };
        let columns = |given: &[String]| column_list(given, dataset);
        let monotone = self.monotone.iter().filter_map(Value::as_object).flat_map(Map::clone);
        let validation = without_nulls(json!({
            "method": self.validation,
            "folds": self.folds,
            "fraction": self.fraction,
            "group_by": self.group_by,
            "order_by": self.order_by,
            "dataset": self.validation_dataset,
        }));
        let mut request = without_nulls(json!({
            "dataset": dataset["id"],
            "target": self.target,
            "algorithm": self.algorithm,
            "model": self.model,
            "notes": self.notes,
            "tags": self.tags,
            "promote": self.promote.as_deref().map(scalar),
            "task": self.task,
            "params": object(&self.params, |name, text| shaped(name, parameter(text))),
            "search": object(&self.search, |name, text| list(text).into_iter().map(|value| shaped(name, value)).collect()),
            "target_transform": self.target_transform,
            "loss": self.loss,
            "quantile": self.quantile,
            "power": self.power,
            "exposure": self.exposure,
            "monotone": without_nulls(monotone.collect()),
            "class_weights": self.class_weights,
            "positive": self.positive,
            "threshold": self.threshold,
            "costs": self.costs,
            "share": self.share,
            "user": self.user,
            "item": self.item,
            "seed": self.seed,
            "time_limit_s": self.time_limit,
            "features": columns(&self.features),
            "exclude": columns(&self.exclude),
            "types": object(&self.types, |_, text| json!(text)),
            "derive": object(&self.derive, |_, text| json!(text)),
            "degree": self.degree,
            "knots": self.knots,
            "generate": self.generate,
            "effort": self.effort,
            "scaling": self.scaling,
            "weights": self.weights,
            "validation": validation,
            "learning_curve": self.learning_curve.then_some(true),
        }));
        if let Value::Object(fields) = &mut request {
            fields.extend(self.forecast.fields(dataset));
            for field in &self.clear {
                fields.entry(field).or_insert(Value::Null);
            }
        }
        request
    }
}

/// Commas separate names, unless the whole text is a column's name.
fn column_list(given: &[String], dataset: &Value) -> Option<Vec<String>> {
    let exists = |name: &str| items(&dataset["columns"]).iter().any(|found| found["name"] == name);
    let names = given.iter().flat_map(|text| match exists(text) {
        true => vec![text.clone()],
        false => text.split(',').map(|name| name.trim().to_owned()).collect(),
    });
    (!given.is_empty()).then(|| names.collect())
}

fn pair(text: &str) -> Result<Pair, &'static str> {
    trimmed(text.split_once('='))
}

/// For when the name is the user's and may hold `=`.
fn last_pair(text: &str) -> Result<Pair, &'static str> {
    trimmed(text.rsplit_once('='))
}

fn trimmed(parts: Option<(&str, &str)>) -> Result<Pair, &'static str> {
    let (name, value) = parts.ok_or("it must have the form NAME=VALUE")?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

fn class_weights(text: &str) -> Result<Value, &'static str> {
    if !text.contains('=') {
        return Ok(json!(text));
    }
    let pairs = text.split(',').map(last_pair).collect::<Result<Vec<_>, _>>()?;
    Ok(object(&pairs, |_, text| scalar(text)))
}

/// Two numbers, or the API's names with their values.
fn costs(text: &str) -> Result<Value, &'static str> {
    match text.split_once(',') {
        _ if text.contains('=') => class_weights(text),
        Some((first, second)) => {
            Ok(json!({"false_positive": scalar(first), "false_negative": scalar(second)}))
        }
        None => Err("it must be two numbers, such as 50,250"),
    }
}

/// Commas separate pairs, unless they are part of a column's name.
fn directions(text: &str) -> Result<Value, &'static str> {
    let pairs = text.split(',').map(last_pair).collect::<Result<Vec<_>, _>>();
    let pairs = pairs.or_else(|_| last_pair(text).map(|pair| vec![pair]))?;
    Ok(object(&pairs, |_, direction| json!(direction)))
}

/// JSON if it reads as JSON, then a number such as `.5`, and otherwise the word itself.
fn scalar(text: &str) -> Value {
    let text = text.trim();
    serde_json::from_str(text).unwrap_or_else(|_| match text.parse::<f64>() {
        Ok(number) if number.is_finite() => json!(number),
        _ => json!(text),
    })
}

fn list(text: &str) -> Vec<Value> {
    serde_json::from_str(&format!("[{text}]"))
        .unwrap_or_else(|_| text.split(',').map(scalar).collect())
}

fn parameter(text: &str) -> Value {
    match scalar(text) {
        Value::String(_) if text.contains(',') => list(text).into(),
        value => value,
    }
}

fn object(pairs: &[Pair], read: impl Fn(&str, &str) -> Value) -> Value {
    without_nulls(pairs.iter().map(|(name, text)| (name.clone(), read(name, text))).collect())
}

/// An object without its `null` fields, or `null` if none is left.
pub fn without_nulls(value: Value) -> Value {
    let Value::Object(fields) = value else { return value };
    let fields: Map<_, _> = fields.into_iter().filter(|(_, value)| !value.is_null()).collect();
    if fields.is_empty() { Value::Null } else { Value::Object(fields) }
}

#[cfg(test)]
mod tests {
    use clap::{Args, FromArgMatches};

    use super::*;

    fn request(arguments: &[&str]) -> Value {
        let command = Flags::augment_args(clap::Command::new("train").no_binary_name(true));
        let flags = Flags::from_arg_matches(&command.get_matches_from(arguments)).unwrap();
        let parameters = crate::model::AlgorithmName::NeuralNetwork.parameters();
        let algorithms =
            json!({ "items": [{ "name": "neural_network", "parameters": parameters }] });
        flags.request(
            &json!({ "id": "ds_1", "columns": [{ "name": "mass (kg, dry)" }] }),
            &algorithms,
        )
    }

    #[test]
    fn sends_only_what_was_given() {
        assert_eq!(request(&["-t", "y"]), json!({ "dataset": "ds_1", "target": "y" }));
    }

    #[test]
    fn clears_with_null_and_names_both_costs() {
        let request = request(&["-t", "y", "--clear", "loss,monotone", "--costs", "50,250"]);
        let costs = json!({ "false_positive": 50, "false_negative": 250 });
        let expected = json!({
            "dataset": "ds_1", "target": "y", "costs": costs, "loss": null, "monotone": null,
        });
        assert_eq!(request, expected);
    }

    #[test]
    fn one_hidden_layer_needs_no_brackets() {
        let request =
            request(&["-a", "neural_network", "-p", "hidden=8", "--search", "hidden=4,[8,4]"]);
        assert_eq!(request["params"], json!({ "hidden": [8] }));
        assert_eq!(request["search"], json!({ "hidden": [[4], [8, 4]] }));
    }

    #[test]
    fn reads_values_as_people_type_them() {
        #[rustfmt::skip]
        let request = request(&[
            "-a", "svm", "-p", "c=.5", "-p", "kernel=linear", "-p", "hidden=8,4", "--promote",
            "--search", "scaling=none,range", "--search", "hidden=[8],[8,4]", "--folds", "3",
            "--exclude", "mass (kg, dry)", "--exclude", "a, b", "--class-weights", "<=50K=2",
            "--monotone", "a=up,b=down", "--monotone", "mass (kg, dry)=up",
        ]);
        let expected = json!({
            "dataset": "ds_1",
            "algorithm": "svm",
            "promote": true,
            "params": { "c": 0.5, "kernel": "linear", "hidden": [8, 4] },
            "search": { "scaling": ["none", "range"], "hidden": [[8], [8, 4]] },
            "monotone": { "a": "up", "b": "down", "mass (kg, dry)": "up" },
            "class_weights": { "<=50K": 2 },
            "exclude": ["mass (kg, dry)", "a", "b"],
            "validation": { "folds": 3 },
        });
        assert_eq!(request, expected);
    }
}
