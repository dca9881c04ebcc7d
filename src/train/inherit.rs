//! The settings that a new version takes from its name's default one, so that retraining does not
//! change what an app receives.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    notes::Notes,
    report::{AnomalyReport, ForecastReport, Metrics, RecommendReport, Report, ShareSource},
    request::{Costs, LossName, Request},
    tasks::{USUAL_THRESHOLD, position_of_class, usual_positive},
};
use crate::{
    fields,
    learn::Direction,
    model::{Task, class_name},
    problem::{Problem, Result, Warning},
    table::{ColumnType, is_gap_marker},
};

pub const INHERITABLE: [&str; 22] = [
    "task",
    "loss",
    "quantile",
    "power",
    "exposure",
    "monotone",
    "positive",
    "costs",
    "threshold",
    "share",
    "user",
    "item",
    "time",
    "weights",
    "series",
    "horizon",
    "step",
    "seasons",
    "known_ahead",
    "aggregate",
    "fill",
    "types",
];

/// A request as it was sent, where `null` differs from a field that is left out.
#[derive(Clone, Debug, Serialize)]
pub struct Submission {
    #[serde(flatten)]
    pub request: Request,
    /// The inheritable fields that are `null`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    cleared: Vec<&'static str>,
}

/// The part of a version's report that the next one may inherit.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct KeptSettings {
    task: Task,
    target: Option<String>,
    loss: Option<LossName>,
    quantile: Option<f64>,
    power: Option<f64>,
    exposure: Option<String>,
    monotone: IndexMap<String, Direction>,
    positive: Option<Value>,
    costs: Option<Costs>,
    threshold: Option<f64>,
    metrics: Metrics,
    anomaly: Option<AnomalyReport>,
    forecast: Option<ForecastReport>,
    recommend: Option<RecommendReport>,
}

impl KeptSettings {
    /// What all versions of a name share, for one that has no default version.
    pub fn of_purpose(task: Task, target: Option<String>) -> Self {
        Self { task, target, ..Self::default() }
    }

    /// The target, if one of its classes is a word such as `NA`, which is otherwise taken for a gap.
    fn target_with_marker_class(&self) -> Option<&String> {
        let mut classes = self.metrics.train.per_class.iter();
        self.target.as_ref().filter(|_| classes.any(|it| is_gap_marker(&class_name(&it.class))))
    }

    /// Whether a request whose `positive` is this, or `null`, means the same class.
    fn has_positive(&self, stated: Option<&Value>) -> bool {
        let classes = &self.metrics.train.per_class;
        let names = Vec::from_iter(classes.iter().map(|it| class_name(&it.class).into_owned()));
        let position = |class: &Value| position_of_class(&names, &class_name(class));
        let meant = match (stated, &classes[..]) {
            (Some(class), _) => position(class),
            (None, [first, second]) => {
                Some(usual_positive(&names, &[first.rows as f64, second.rows as f64]))
            }
            (None, _) => None,
        };
        meant.is_some() && meant == self.positive.as_ref().and_then(position)
    }
}

impl Submission {
    pub fn parse(fields: Value) -> Result<Self> {
        let is_null = |field: &&str| fields.get(field).is_some_and(Value::is_null);
        let cleared = INHERITABLE.into_iter().filter(is_null).collect();
        // A job's own request may be sent again, and then states what that job inherited.
        let request = Request { inherited: Vec::new(), ..fields::parse(fields, "")? };
        Notes::of(&request)?;
        Ok(Self { request, cleared })
    }

    /// The request with what it inherits, and what `check` makes of it. A refusal that an inherited
    /// setting caused says how to do without that.
    pub fn resolve<T>(
        &self,
        kept: Option<&KeptSettings>,
        check: impl Fn(&Request) -> Result<T>,
    ) -> Result<(Request, T)> {
        let request = self.inherit(kept, None);
        let problem = match check(&request) {
            Ok(checked) => return Ok((request, checked)),
            Err(problem) => problem,
        };
        // Clearing `loss` also clears its parts, and `task` changes the most, so later ones go first.
        let is_cause = |field: &&String| {
            check(&self.inherit(kept, Some(field))).err().as_ref() != Some(&problem)
        };
        let mut causes = request.inherited.iter().rev().filter(is_cause);
        let is_cure = |field: &&String| check(&self.inherit(kept, Some(field))).is_ok();
        let advice = match causes.clone().find(is_cure).or_else(|| causes.next()) {
            None => return Err(problem),
            Some(field) if field == "task" => {
                "All versions of a name have one task, so choose another `model` name.".to_owned()
            }
            Some(field) => format!(
                "`{field}` was taken from the name's default version; send `\"{field}\": null` to \
                 do without it."
            ),
        };
        Err(Problem { detail: format!("{} {advice}", problem.detail), ..problem })
    }

    /// `also_cleared` counts as `null`.
    fn inherit(&self, kept: Option<&KeptSettings>, also_cleared: Option<&str>) -> Request {
        let mut request = self.request.clone();
        let implied = request.algorithm().task();
        // Another target or task is refused, and in plainer words without the name's settings.
        let is_alike = |kept: &&KeptSettings| {
            (kept.task.has_target() || matches!(kept.task, Task::Anomaly | Task::Recommend))
                && kept.target == request.target
                && request.task.or(implied).is_none_or(|task| task == kept.task)
        };
        let Some(kept) = kept.filter(is_alike) else { return request };
        let is_cleared = |field: &str| self.cleared.contains(&field) || also_cleared == Some(field);
        macro_rules! take {
            ($field:ident = $value:expr) => {
                if request.$field.is_none() && !is_cleared(stringify!($field)) {
                    request.$field = $value;
                    let taken = request.$field.as_ref().map(|_| stringify!($field).to_owned());
                    request.inherited.extend(taken);
                }
            };
        }

        take!(task = Some(kept.task).filter(|_| implied.is_none()));
        if !is_cleared("loss") && request.loss.is_none_or(|loss| Some(loss) == kept.loss) {
            // `squared` is only the default, unless an exposure would imply another loss.
            let is_chosen = |&loss: &LossName| loss != LossName::Squared || kept.exposure.is_some();
            take!(loss = kept.loss.filter(is_chosen));
            take!(quantile = kept.quantile);
            take!(power = kept.power);
            take!(exposure = kept.exposure.clone());
        }
        take!(monotone = Some(kept.monotone.clone()).filter(|columns| !columns.is_empty()));
        take!(positive = kept.positive.clone());
        if let Some(target) = kept.target_with_marker_class().filter(|_| !is_cleared("types")) {
            request.types.get_or_insert_default().entry(target.clone()).or_insert_with(|| {
                request.inherited.push("types".to_owned());
                ColumnType::Category
            });
        }
        if let Some(own) =
            kept.forecast.as_ref().filter(|_| request.task.or(implied) == Some(Task::Forecast))
        {
            take!(time = Some(own.time.clone()));
            take!(series = Some(own.series.clone()));
            take!(
                known_ahead = Some(own.known_ahead.clone()).filter(|columns| !columns.is_empty())
            );
            take!(step = Some(own.step.clone()));
            // These count periods or say what is in one, so another step would change their meaning.
            if request.step.as_ref() == Some(&own.step) {
                take!(horizon = Some(own.horizon));
                take!(seasons = Some(own.seasons.clone()).filter(|_| own.has_stated_seasons));
                take!(aggregate = own.aggregate);
                take!(fill = own.fill.filter(|_| !own.has_closed_times));
            }
        }
        if let Some(AnomalyReport { share, share_from, known_cases, .. }) = &kept.anomaly {
            take!(share = Some(*share).filter(|_| *share_from == ShareSource::Request));
            take!(positive = known_cases.as_ref().and_then(|known| known.positive.clone()));
        }
        if let Some(RecommendReport { user, item, time, weights, .. }) = &kept.recommend {
            take!(user = Some(user.clone()));
            take!(item = Some(item.clone()));
            take!(time = time.clone());
            take!(weights = weights.clone());
        }
        // Costs and thresholds are those of one class, and would be wrong for the other.
        let is_decision_open = request.costs.is_none()
            && request.threshold.is_none()
            && !is_cleared("costs")
            && !is_cleared("threshold");
        if is_decision_open && kept.has_positive(request.positive.as_ref()) {
            take!(costs = kept.costs);
            let is_chosen = |&threshold: &f64| kept.costs.is_none() && threshold != USUAL_THRESHOLD;
            take!(threshold = kept.threshold.filter(is_chosen));
        }
        request
    }
}

/// Says in the report what the request took from the name's default version, and the model has.
pub(super) fn describe(request: &Request, report: &mut Report) {
    if request.inherited.is_empty() {
        return;
    }
    let stated = serde_json::to_value(request).unwrap_or_default();
    let has_same_classes = report.positive.as_ref().is_some_and(|own| {
        let own = [class_name(own).into_owned()];
        let is_own = |class: &Value| position_of_class(&own, &class_name(class)).is_some();
        request.positive.as_ref().is_none_or(is_own)
    });
    let applies = |field: &String| {
        has_same_classes
            || report.anomaly.is_some()
            || !matches!(field.as_str(), "positive" | "costs" | "threshold")
    };
    let (taken, dropped): (Vec<_>, Vec<_>) = request.inherited.iter().cloned().partition(applies);
    let list = |fields: &[String]| {
        Vec::from_iter(fields.iter().map(|field| format!("`{field}` {}", stated[field]))).join(", ")
    };
    // The task and the positive class are taken nearly always, and would be the same anyway.
    if taken.iter().any(|field| field != "task" && field != "positive") {
        let message = format!(
            "This version keeps settings of the name's default version: {}. A request that sets \
             one to `null` does without it.",
            list(&taken)
        );
        report.warnings.push(Warning::new("inherited", message));
    }
    if !dropped.is_empty() {
        let message = format!(
            "The classes are not those of the name's default version, so this version does without \
             its {}.",
            list(&dropped)
        );
        report.warnings.push(Warning::new("not_inherited", message));
    }
    report.inherited = taken;
}
