//! Fitting features on training rows.

use std::{borrow::Cow, f64::consts::FRAC_1_SQRT_2};

use rayon::prelude::*;

use super::{
    Category, Columns, Encoded, Encoding, Features, Frame, Knots, Labels, Layout, LevelCounts,
    MOST_FORMULAS, Moments, Number, Part, Product, Recipe, Response, Scaling, Source, Text,
    additive::fit_encodings,
    formulas::{self, MOST_FOUND},
    knots::ramp,
};
use crate::{
    compute::{Context, Rows},
    learn::{Block, Subset, Term, TermKind, decomposition::truncated_svd, fold_blocks},
    problem::{Code, Problem, Result},
    table::ColumnType,
};

/// A calendar part needs this many rounds of its cycle to be told from the trend, and this many
/// rows for each of its values.
const LEAST_ROUNDS: f64 = 1.5;
const LEAST_ROWS_PER_VALUE: usize = 3;
/// Beside other columns, a text gets few dimensions on few rows, or it would drown them.
const LEAST_TOPICS: usize = 4;
const ROWS_PER_TOPIC: usize = 64;

impl Features {
    /// Learns means, scales, levels and words from `rows` alone.
    pub fn fit(
        (frame, labels, response): (&Frame<'_>, &Labels, Response),
        columns: &Columns,
        recipe: Recipe,
        rows: &Rows<'_>,
        context: &Context,
    ) -> Result<Self> {
        let (features, mut columns) = (Self::default(), Cow::Borrowed(columns));
        if recipe.generates && columns.derived.len() + MOST_FOUND <= MOST_FORMULAS {
            let found =
                formulas::search((frame, labels, response), &columns, recipe, rows, context)?;
            columns.to_mut().derived.extend(found);
        }
        let columns = &*columns;
        let mut fitter = Fitter { frame, labels, columns, recipe, rows, context, features };
        let mut moments = fitter.add_numbers()?;
        let expanded = moments.len();
        let cycles = fitter.cycles(&moments)?;
        if recipe.encoding == Encoding::Tree {
            for &(input, part) in &cycles {
                let name = part.name(&columns.inputs[input].name);
                moments.push(fitter.measure(&Source::Time(input, part))?);
                fitter.add_number(name, Source::Time(input, part), &moments[moments.len() - 1]);
            }
        }
        moments.extend(fitter.add_products(expanded)?);
        fitter.scale(&moments)?;
        fitter.add_gap_indicators(&moments);
        fitter.add_ramps();
        // In a distance, another level or topic is about as far as one standard deviation.
        let unit =
            if recipe.encoding == Encoding::Distance { fitter.typical_sd(&moments) } else { 1.0 };
        let to_encode = fitter.fit_categories(&cycles);
        fitter.add_target_encodings(to_encode, response)?;
        fitter.add_level_terms(unit);
        fitter.add_texts(unit)?;
        Ok(fitter.features)
    }
}

struct Fitter<'a> {
    frame: &'a Frame<'a>,
    labels: &'a Labels,
    columns: &'a Columns,
    recipe: Recipe,
    rows: &'a Rows<'a>,
    context: &'a Context,
    features: Features,
}

impl Fitter<'_> {
    fn measure(&self, source: &Source) -> Result<Moments> {
        source.moments(self.frame, self.rows, self.labels, self.context)
    }

    fn add_term(&mut self, name: String, column: String, kind: TermKind, scale: f64, mean: f64) {
        self.features.terms.push(Term { name, column, kind, centre: 0.0, scale, direction: None });
        self.features.typical.push(mean / scale);
    }

    fn add_number(&mut self, name: String, source: Source, moments: &Moments) {
        let column = match source {
            Source::Input(input) | Source::Time(input, _) => {
                self.columns.inputs[input].name.clone()
            }
            Source::Formula(_) | Source::Words(_) => name.clone(),
        };
        self.add_term(name, column, TermKind::Number, 1.0, 0.0);
        let fill = (self.recipe.encoding != Encoding::Tree).then(|| moments.mean());
        self.features.numbers.push(Number { source, fill });
    }

    /// Adds the number columns, the times' trends and the formulas.
    fn add_numbers(&mut self) -> Result<Vec<Moments>> {
        let Columns { inputs, used, derived } = self.columns;
        let plain = used.iter().filter_map(|&input| match inputs[input].kind {
            ColumnType::Number => Some((inputs[input].name.clone(), Source::Input(input))),
            ColumnType::Datetime => {
                Some((Part::Days.name(&inputs[input].name), Source::Time(input, Part::Days)))
            }
            ColumnType::Category | ColumnType::Text => None,
        });
        let formulas = derived.iter().map(|(name, f)| (name.clone(), Source::Formula(f.clone())));
        let sources: Vec<(String, Source)> = plain.chain(formulas).collect();
        let measured = sources.par_iter().map(|(_, source)| self.measure(source));
        let moments: Vec<Moments> = measured.collect::<Result<_>>()?;
        for ((name, source), moments) in sources.into_iter().zip(&moments) {
            self.add_number(name, source, moments);
        }
        Ok(moments)
    }

    /// The calendar parts that these rows can teach something about.
    fn cycles(&self, moments: &[Moments]) -> Result<Vec<(usize, Part)>> {
        let mut cycles = Vec::new();
        for (number, trend) in self.features.numbers.iter().zip(moments) {
            let Source::Time(input, _) = number.source else { continue };
            // Dates that are all on one day of the month stand for months; their weekdays are noise.
            let days = self.measure(&Source::Time(input, Part::Day))?;
            let monthly = !days.varies() || days.min >= 27.0;
            for (part, round) in Part::CYCLES {
                let suits = match (self.recipe.encoding, part) {
                    (Encoding::Distance, _) | (Encoding::Linear | Encoding::Dense, Part::Day) => {
                        false
                    }
                    (_, Part::Day | Part::Weekday) => !monthly,
                    _ => true,
                };
                if suits
                    && trend.max - trend.min >= LEAST_ROUNDS * round
                    && trend.count >= LEAST_ROWS_PER_VALUE * part.levels().len()
                    && self.measure(&Source::Time(input, part))?.varies()
                {
                    cycles.push((input, part));
                }
            }
        }
        Ok(cycles)
    }

    /// Adds the products of the first `count` numbers, by degree and then in order of factors:
    /// `a^2`, `a*b`, `b^2`, `a^3`, `a^2*b`, ….
    fn add_products(&mut self, count: usize) -> Result<Vec<Moments>> {
        let first = self.features.terms.len();
        let mut lower: Vec<(usize, Vec<usize>)> = (0..count).map(|n| (n, vec![n])).collect();
        for _ in 1..self.recipe.degree {
            for (left, factors) in std::mem::take(&mut lower) {
                for right in factors[factors.len() - 1]..count {
                    let factors = [&factors[..], &[right]].concat();
                    let terms = &self.features.terms;
                    let power = |same: &[usize]| match same.len() {
                        1 => terms[same[0]].name.clone(),
                        power => format!("{}^{power}", terms[same[0]].name),
                    };
                    let name =
                        factors.chunk_by(|a, b| a == b).map(power).collect::<Vec<_>>().join("*");
                    let column = terms[factors[0]].column.clone();
                    lower.push((terms.len(), factors));
                    self.add_term(name, column, TermKind::Product, 1.0, 0.0);
                    self.features.products.push(Product { left, right });
                }
            }
        }
        self.measure_terms(first)
    }

    /// The moments of the dense features from `first` on, as they are encoded so far.
    fn measure_terms(&self, first: usize) -> Result<Vec<Moments>> {
        let count = self.features.terms.len() - first;
        if count == 0 {
            return Ok(Vec::new());
        }
        let encoded =
            Encoded::new(&self.features, self.frame).labelled(self.labels, Response::Same);
        let measure = |totals: &mut Vec<Moments>, block: &Block, _| {
            for (feature, total) in (first..).zip(totals) {
                total.merge(Moments::of(&block.column(feature)[..block.rows()], block.weights()));
            }
        };
        fold_blocks(
            &Subset { source: &encoded, rows: self.rows.clone() },
            self.context,
            || vec![Moments::default(); count],
            measure,
            |totals, others| totals.iter_mut().zip(others).for_each(|(a, b)| a.merge(b)),
        )
    }

    fn scale(&mut self, moments: &[Moments]) -> Result<()> {
        let Recipe { encoding, scaling, centred, flags_as_levels, .. } = self.recipe;
        let Features { terms, typical, .. } = &mut self.features;
        for ((term, typical), moments) in terms.iter_mut().zip(typical).zip(moments) {
            let range = moments.max - moments.min;
            if moments.count > 0 && !range.is_finite() {
                let cure =
                    if term.kind == TermKind::Product { "Lower `degree`, or use" } else { "Use" };
                let detail =
                    format!("`{}` is too large to compute with. {cure} larger units.", term.name);
                return Err(Problem::new(Code::UnsuitableData, detail).in_column(&term.column));
            }
            if scaling != Scaling::None && encoding != Encoding::Tree {
                let by_range =
                    scaling == Scaling::Range || flags_as_levels && moments.has_two_values();
                let scale = if by_range { range } else { moments.sd() };
                term.scale = if scale.is_normal() { scale } else { 1.0 };
                term.centre = if centred { moments.mean() } else { 0.0 };
            }
            *typical = (moments.mean() - term.centre) / term.scale;
        }
        Ok(())
    }

    fn add_gap_indicators(&mut self, moments: &[Moments]) {
        if !matches!(self.recipe.encoding, Encoding::Linear | Encoding::Dense) {
            return;
        }
        for (number, moments) in moments.iter().enumerate().take(self.features.numbers.len()) {
            if moments.gaps > 0 && moments.count > 0 {
                let Term { name, column, .. } = self.features.terms[number].clone();
                let share = moments.gaps as f64 / self.rows.len() as f64;
                self.add_term(format!("{name}=(missing)"), column, TermKind::Indicator, 1.0, share);
                self.features.gaps.push(number);
            }
        }
    }

    fn add_ramps(&mut self) {
        let numbers = &self.features.numbers;
        let (ramps, rows) = (self.recipe.ramps(numbers.len()), (self.frame, self.rows));
        let sources = numbers.iter().map(|number| &number.source).enumerate().filter(|_| ramps > 0);
        let all: Vec<Knots> =
            sources.filter_map(|source| Knots::fit(source, rows, ramps)).collect();
        for knots in &all {
            let Term { name, column, .. } = self.features.terms[knots.number].clone();
            let mean = self.features.numbers[knots.number].fill.unwrap_or_default();
            for (ends, line) in knots.at.windows(2).zip(knots.lines()) {
                let name = format!("{name} from {} to {}", ends[0], ends[1]);
                self.add_term(name, column.clone(), TermKind::Indicator, 1.0, ramp(mean, line));
            }
        }
        self.features.knots = all;
    }

    /// The median standard deviation of the scaled numbers, but at most 1.
    fn typical_sd(&self, moments: &[Moments]) -> f64 {
        let sds = moments.iter().zip(&self.features.terms).map(|(m, term)| m.sd() / term.scale);
        let mut sds: Vec<f64> = sds.filter(|sd| *sd > 1e-100).collect();
        sds.sort_by(f64::total_cmp);
        sds.get(sds.len() / 2).map_or(1.0, |sd| sd.min(1.0))
    }

    /// Returns those that are also to be given a target encoding.
    fn fit_categories(&mut self, cycles: &[(usize, Part)]) -> Vec<Category> {
        let Recipe { encoding, centred, .. } = self.recipe;
        let mut sources: Vec<_> =
            self.columns.of_type(ColumnType::Category).map(|at| (at, None)).collect();
        if encoding != Encoding::Tree {
            sources.extend(cycles.iter().map(|&(input, part)| (input, Some(part))));
        }
        let fit = |source| LevelCounts::new(self.frame, source, self.rows).encode(encoding);
        let (mut categories, to_encode): (Vec<_>, Vec<_>) =
            sources.into_par_iter().map(fit).unzip();
        // Where every level is rare, their bucket is a constant.
        categories.retain(|category| !(category.bucket && category.slots() == 1));
        // Without an intercept nothing else stands for the first reference level.
        if let Some(first) =
            categories.iter_mut().find(|c| !centred && c.layout == Layout::Contrasts)
        {
            first.layout = Layout::Indicators;
        }
        self.features.categories = categories;
        to_encode.into_iter().flatten().collect()
    }

    fn add_target_encodings(
        &mut self,
        categories: Vec<Category>,
        response: Response,
    ) -> Result<()> {
        let (rows, targets) = ((self.frame, self.rows), (self.labels, response));
        let Recipe { encoding, generates, .. } = self.recipe;
        let generates = generates && matches!(encoding, Encoding::Dense | Encoding::Tree);
        let all =
            fit_encodings((categories, generates), &self.features, rows, targets, self.context)?;
        for encoding in &all {
            let names = encoding.categories().map(|own| &*self.columns.inputs[own.input].name);
            let names: Vec<&str> = names.collect();
            for number in 1..=encoding.width() {
                let (name, mean) = match generates && number == encoding.width() {
                    true => ("count".to_owned(), encoding.mean(number - 1, rows)),
                    false => (format!("effect{number}"), 0.0),
                };
                let name = format!("{name}({})", names.join(", "));
                self.add_term(name, names[0].to_owned(), TermKind::Number, 1.0, mean);
            }
        }
        self.features.target_encodings = all;
        Ok(())
    }

    fn add_level_terms(&mut self, unit: f64) {
        let (encoding, inputs) = (self.recipe.encoding, &self.columns.inputs);
        let categories = std::mem::take(&mut self.features.categories);
        // Two levels differ in two indicators, which together make one unit.
        let scale =
            if encoding == Encoding::Distance { (unit * FRAC_1_SQRT_2).recip() } else { 1.0 };
        for category in &categories {
            let column = &inputs[category.input].name;
            if category.layout == Layout::Codes {
                let kind = TermKind::Codes(category.slots() as u32);
                self.add_term(column.clone(), column.clone(), kind, 1.0, 0.0);
            }
            for slot in category.indicators() {
                let (name, share) = (category.term_name(slot, inputs), category.shares[slot]);
                self.add_term(name, column.clone(), TermKind::Indicator, scale, share);
            }
        }
        self.features.categories = categories;
    }

    fn add_texts(&mut self, unit: f64) -> Result<()> {
        let encoding = self.recipe.encoding;
        let columns: Vec<usize> = self.columns.of_type(ColumnType::Text).collect();
        // A headline and its story have one topic, but may predict different things.
        let together = if encoding == Encoding::Distance { columns.len().max(1) } else { 1 };
        for columns in columns.chunks(together) {
            let mut text = Text::fit(self.frame, columns.to_vec(), self.rows, encoding);
            if text.tokens.is_empty() {
                continue;
            }
            if encoding == Encoding::Linear && self.recipe.generates {
                text.generate(self.frame, self.rows);
            }
            if encoding != Encoding::Linear {
                self.project(&mut text)?;
                if text.dimensions == 0 {
                    continue;
                }
            }
            let name = text.name(&self.columns.inputs);
            let column = &self.columns.inputs[columns[0]].name;
            // Rows have unit length, so a network's inputs would otherwise be tiny.
            let scale = match encoding {
                Encoding::Dense => 2.0 / (text.dimensions as f64).sqrt(),
                _ => unit.recip(),
            };
            for topic in 1..=text.dimensions {
                self.add_term(
                    format!("topic{topic}({name})"),
                    column.clone(),
                    TermKind::Number,
                    scale,
                    0.0,
                );
            }
            self.features.texts.push(text);
        }
        Ok(())
    }

    fn project(&self, text: &mut Text) -> Result<()> {
        let mut wanted = self.recipe.encoding.text_dimensions();
        if self.recipe.encoding != Encoding::Distance && self.columns.used.len() > text.inputs.len()
        {
            wanted = wanted.min(LEAST_TOPICS.max(self.rows.len() / ROWS_PER_TOPIC));
        }
        let sparse = Features { texts: vec![text.clone()], ..Features::default() };
        let encoded = Encoded::new(&sparse, self.frame);
        let rows = Subset { source: &encoded, rows: self.rows.clone() };
        let projection =
            truncated_svd(&rows, wanted.min(text.tokens.len()).min(self.rows.len()), self.context)?;
        text.dimensions = projection.ncols();
        text.projection = projection.iter().copied().collect();
        Ok(())
    }
}
