//! From a job's fits to its model, its report and the evidence for its plots.

use ndarray::{Array2, Axis};
use rayon::prelude::*;

use super::{
    BlendMember, Evidence, Importance, Method, Report, Settings, Trained, TrialRunner,
    candidate::Candidate,
    describe, diagnosis,
    job::{Final, Findings},
    metrics::{score, score_baseline},
    sample::{self, sample},
    sheet::Truth,
};
use crate::{
    compute::{Context, Point, Rows},
    features::{Encoded, Response},
    learn::{Inference, Subset},
    model::{AlgorithmName, Conformal, Distribution, Goal, Member, Model},
    problem::{Code, Problem, Result},
    table::Description,
};

/// Training scores are measured on as many rows as take about this many nanoseconds to predict,
/// within these bounds. A table of up to five times as many, and up to `SMALL_TABLE`, is scored whole.
const SCORING_WORK: usize = 25_000_000;
const SCORED_ROWS: (usize, usize) = (500, 50_000);
const SMALL_TABLE: usize = 5000;
/// A wide table's deciles come from fewer rows of the sample, down to these.
const DECILE_CELLS: usize = 100_000;
const LEAST_DECILE_ROWS: usize = 400;

/// The predictions of held-out rows.
#[derive(Default)]
pub(super) struct Held {
    /// `None` when the final model itself is to predict the validation dataset.
    pub outputs: Option<Array2<f64>>,
    pub history: Vec<Point>,
}

pub(super) struct Review<'a> {
    runner: &'a TrialRunner<'a>,
    description: &'a Description,
    context: &'a Context,
    /// The training rows that plots, deciles and importance come from.
    sample: Vec<u32>,
    distributions: Vec<Distribution>,
    report: Report,
    evidence: Evidence,
}

impl<'a> Review<'a> {
    /// It measures the inputs, and so needs no fit yet.
    pub fn new(
        runner: &'a TrialRunner<'a>,
        description: &'a Description,
        context: &'a Context,
    ) -> Self {
        let (sheet, inputs) = (&runner.sheet, runner.plan.columns.inputs.len());
        let sample = sample(&sheet.rows(), sample::PLOTTED_ROWS, context);
        let step = sample.len().div_ceil((DECILE_CELLS / inputs).max(LEAST_DECILE_ROWS));
        let thinned: Vec<u32> = sample.iter().copied().step_by(step).collect();
        let distribution =
            |input| Distribution::fit(&sheet.frame, input, &sheet.rows(), &Rows::Picked(&thinned));
        Self {
            runner,
            description,
            context,
            sample,
            distributions: (0..inputs).into_par_iter().map(distribution).collect(),
            report: Report::default(),
            evidence: Evidence::default(),
        }
    }

    pub fn conclude(mut self, findings: Findings) -> Result<Trained> {
        let Findings { mut finals, held, leaderboard, warnings } = findings;
        let TrialRunner { plan, sheet, .. } = self.runner;
        let lead = finals[0].candidate.clone();
        self.describe_fits(&finals);
        let exact = self.infer(&mut finals)?;
        let mut model = self.assemble(finals);
        self.report.inputs = model.input_summaries();
        let member = &model.members[0];
        let read = sheet
            .warnings
            .iter()
            .chain(self.runner.validation.iter().flat_map(|other| &other.warnings));
        let own = plan
            .warnings
            .iter()
            .chain(read)
            .cloned()
            .chain(member.features.undefined_formulas(&sheet.frame));
        self.report.warnings.splice(0..0, own.chain(warnings));
        if sample::is_plotted(self.report.settings.algorithm, member.features.shape()) {
            self.evidence.design = Some(sample::design(
                sheet,
                &member.features,
                member.response,
                &self.sample,
                self.context,
            ));
        }
        self.evidence.inputs = sample::cells(sheet, &self.sample);
        let shows_histories =
            plan.request.search.as_ref().is_some_and(|search| search.contains_key("learning_rate"));
        (self.report.leaderboard, self.evidence.trial_histories) = leaderboard.into_iter().unzip();
        self.evidence.trial_histories.retain(|_| shows_histories);
        if plan.task.has_target() {
            self.assess(&mut model, &lead, held, exact)?;
        } else {
            self.report.metrics.train.rows = self.report.rows;
            describe::unsupervised(&model, &mut self.report);
        }
        Ok(Trained { model, report: self.report, evidence: self.evidence })
    }

    fn describe_fits(&mut self, finals: &[Final]) {
        let (goal, report) = (&self.runner.goal, &mut self.report);
        let settings = |one: &Final| one.candidate.settings(&one.fitted.params);
        report.settings = settings(&finals[0]);
        if finals.len() > 1 {
            report.settings = Settings { algorithm: AlgorithmName::Blend, ..Settings::default() };
            report.members = finals
                .iter()
                .map(|one| BlendMember { settings: settings(one), weight: one.weight })
                .collect();
        } else {
            report.warnings.clone_from(&finals[0].fitted.warnings);
        }
        (report.task, report.target) = (goal.task(), goal.target().map(str::to_owned));
        if let Some(classes) = goal.classes() {
            report.classes = Some(classes.values.clone());
            report.positive = classes.positive.map(|positive| classes.values[positive].clone());
            report.threshold = classes.positive.map(|_| classes.threshold);
        }
        report.rows = self.runner.sheet.rows().len();
        report.converged = finals.iter().all(|one| one.fitted.converged);
        report.iterations = finals[0].fitted.iterations;
        report.cost = Some(finals[0].fitted.cost).filter(|cost| cost.is_finite());
    }

    /// A lone linear model's coefficients, and its mean loss over all training rows where that is
    /// one of the metrics.
    fn infer(&mut self, finals: &mut [Final]) -> Result<Option<(Inference, Option<f64>)>> {
        let [Final { features, response, fitted, .. }] = finals else { return Ok(None) };
        let sheet = &self.runner.sheet;
        let is_metric =
            !matches!(response, Response::Log { .. }) && sheet.labels.class_weights.is_empty();
        let source = Encoded::new(features, &sheet.frame).labelled(&sheet.labels, *response);
        let rows = Subset { source: &source, rows: sheet.rows() };
        let Some(mut inference) = fitted.learner.infer(&rows, self.context)? else {
            return Ok(None);
        };
        let loss = inference.loss.filter(|_| is_metric);
        self.report.warnings.append(&mut inference.warnings);
        Ok(Some((inference, loss)))
    }

    fn assemble(&mut self, finals: Vec<Final>) -> Model {
        let TrialRunner { plan, goal, .. } = self.runner;
        let member = |one: Final| Member {
            weight: one.weight,
            features: one.features,
            response: one.response,
            learner: one.fitted.learner,
        };
        Model {
            inputs: plan.columns.inputs.clone(),
            read_as: self.description.read_as.clone(),
            goal: goal.clone(),
            members: finals.into_iter().map(member).collect(),
            distributions: std::mem::take(&mut self.distributions),
        }
    }

    /// Scores, importance and diagnosis, for a model with a target.
    fn assess(
        &mut self,
        model: &mut Model,
        lead: &Candidate,
        held: Option<Held>,
        exact: Option<(Inference, Option<f64>)>,
    ) -> Result<()> {
        let (runner, context) = (self.runner, self.context);
        let frame = &runner.sheet.frame;
        if !self.evidence.inputs.is_empty() {
            self.evidence.targets = runner.sheet.truth(&Rows::Picked(&self.sample)).targets.into();
        }
        let (pattern, importance) = {
            let (model, sample) = (&*model, self.sample.clone());
            rayon::join(|| self.score_training(model), || model.importance(frame, &sample, context))
        };
        let (pattern, importance) = (pattern?, importance?);
        if let Some((inference, loss)) = exact {
            self.report.coefficients = describe::coefficients(model, inference.coefficients);
            self.report.statistics = inference.statistics;
            self.use_exact_loss(model, loss);
        }
        if let Some(held) = held {
            self.score_held(model, held)?;
        }
        let ranked = model.inputs.iter().zip(&importance);
        self.report.importance = ranked
            .map(|(input, &importance)| Importance { column: input.name.clone(), importance })
            .collect();
        self.report.importance.sort_by(|a, b| b.importance.total_cmp(&a.importance));
        let shares = runner.goal.classes().map_or(&[][..], |classes| &classes.shares);
        self.report.diagnosis = diagnosis::diagnose(&self.report, pattern, shares);
        self.look_for_leak(lead, &importance)?;
        if runner.plan.request.learning_curve == Some(true) {
            context.set_stage("learning curve");
            self.report.learning_curve = runner.learning_curve(lead, context)?;
        }
        Ok(())
    }

    /// Returns the pattern in the errors.
    fn score_training(&mut self, model: &Model) -> Result<f64> {
        let sheet = &self.runner.sheet;
        let affordable =
            SCORING_WORK / model.members.iter().map(Member::work_per_row).sum::<usize>();
        let is_whole = sheet.rows().len() <= SMALL_TABLE.min(5 * affordable);
        let most =
            if is_whole { SMALL_TABLE } else { affordable.clamp(SCORED_ROWS.0, SCORED_ROWS.1) };
        let rows = sample(&sheet.rows(), most, self.context);
        let rows =
            if rows.len() == sheet.rows().len() { sheet.rows() } else { Rows::Picked(&rows) };
        let (truth, outputs) =
            (sheet.truth(&rows), model.outputs(&sheet.frame, &rows, self.context)?);
        if outputs.iter().any(|output| !output.is_finite()) {
            let detail = "The model's predictions of its own rows overflow. Use larger units, or a lower `learning_rate`.";
            return Err(Problem::new(Code::Diverged, detail));
        }
        self.report.metrics.train = self.score_and_keep(&truth, &outputs);
        self.report.metrics.baseline = Some(score_baseline(&model.goal, &truth));
        Ok(diagnosis::pattern_in_errors(&truth, outputs.view()))
    }

    /// A linear fit knows its loss over all rows, also where the other scores come from a sample.
    fn use_exact_loss(&mut self, model: &Model, loss: Option<f64>) {
        let Report { metrics, statistics, rows, .. } = &mut self.report;
        let (train, Some(loss)) = (&mut metrics.train, loss) else { return };
        match &model.goal {
            Goal::Regression { never_negative: false, .. } => {
                let rmse = if train.rows < *rows { Some((2.0 * loss).sqrt()) } else { train.rmse };
                let rescaled = train.r2.zip(rmse.zip(train.rmse)).map(|(r2, (all, sampled))| {
                    if sampled > 0.0 { 1.0 - (1.0 - r2) * (all / sampled).powi(2) } else { r2 }
                });
                train.r2 = statistics.as_ref().and_then(|statistics| statistics.r2).or(rescaled);
                train.rmse = rmse;
            }
            Goal::Classification { .. } if train.rows < *rows => train.log_loss = Some(loss),
            _ => {}
        }
    }

    fn score_held(&mut self, model: &mut Model, held: Held) -> Result<()> {
        let runner = self.runner;
        let (truth, (sheet, rows)) = (runner.held_truth(), runner.held(0));
        let outputs =
            held.outputs.map_or_else(|| model.outputs(&sheet.frame, &rows, self.context), Ok)?;
        if let Goal::Regression { conformal, .. } = &mut model.goal {
            *conformal = Conformal::fit(&truth.targets, &outputs.column(0).to_vec());
        }
        let scheme = &runner.plan.scheme;
        if scheme.is_reported {
            self.report.metrics.validation = Some(self.score_and_keep(&truth, &outputs));
            self.report.metrics.baseline =
                Some(score(&runner.goal, &truth, runner.held_baseline().view()).0);
            let has_chosen =
                scheme.method == Method::Dataset && !self.report.leaderboard.is_empty();
            self.report.validation = Some(scheme.describe(runner.folds(), has_chosen));
            (self.evidence.held_out, self.evidence.validation_history) = (true, held.history);
        }
        Ok(())
    }

    /// Scores these outputs, and makes them the ones that plots show.
    fn score_and_keep(&mut self, truth: &Truth, outputs: &Array2<f64>) -> super::Scores {
        let scores;
        (scores, self.evidence.curves) = score(&self.runner.goal, truth, outputs.view());
        if outputs.ncols() == 1 {
            let rows =
                sample(&Rows::Run(0..outputs.len_of(Axis(0))), sample::PLOTTED_ROWS, self.context);
            self.evidence.actual = rows.iter().map(|&row| truth.targets[row as usize]).collect();
            self.evidence.predicted = rows.iter().map(|&row| outputs[(row as usize, 0)]).collect();
        }
        scores
    }

    /// Validates again without the columns that a nearly perfect model leans on.
    fn look_for_leak(&mut self, lead: &Candidate, importance: &[f64]) -> Result<()> {
        let runner = self.runner;
        let Some(suspects) = diagnosis::suspects(&self.report, importance) else { return Ok(()) };
        let rest = runner.plan.columns.without(&suspects);
        if rest.used.is_empty() && rest.derived.is_empty() {
            return Ok(());
        }
        self.context.set_stage("checking for leaks");
        let entrant =
            runner.contest(std::slice::from_ref(lead), &suspects, None, self.context)?.remove(0);
        let Ok(outputs) = entrant.outputs else { return Ok(()) };
        let outputs = outputs.mapv_into(|output| runner.goal.floor(output));
        let without = score(&runner.goal, &runner.held_truth(), outputs.view()).0;
        if let Some(leak) = diagnosis::leak(&self.report, &suspects, without) {
            self.report.diagnosis.retain(|finding| finding.code != "sound");
            self.report.diagnosis.insert(0, leak);
        }
        Ok(())
    }
}
