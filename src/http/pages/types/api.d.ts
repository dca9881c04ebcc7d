// The API's types, cut down to what the pages read. Another file here may add fields to any of them.

interface AlgorithmDescription {
  name: string;
  title: string;
  summary: string;
  tasks: string[];
  parameters: {
    name: string;
    label: string | null;
    help: string;
    schema: Schema;
    default: unknown;
  }[];
}
interface Schema {
  type?: string;
  enum?: string[];
  items?: Schema;
}

type Scope = "predict" | "train" | "admin";
interface Caller {
  open: boolean;
  scope: Scope | null;
  name?: string | null;
  id?: string;
}
interface Key {
  id: string;
  name: string;
  scope: Scope;
  key?: string;
  created_at: string;
}

interface ProblemBody {
  detail: string;
  status?: number;
  title?: string;
  code?: string;
  field?: string;
  column?: string;
}
interface Warning {
  code: string;
  message: string;
  column?: string;
}
interface Page<Item> {
  items: Item[];
  next_cursor: string | null;
}
interface PlotEntry {
  name: string;
  title: string;
}

type ColumnType = "number" | "category" | "text" | "datetime";
interface Column {
  name: string;
  type: ColumnType;
  missing: number;
  unused?: string | null;
  distinct: number | null;
  mean?: number;
  min?: number;
  max?: number;
  earliest?: string;
  latest?: string;
  suspected_missing?: number;
  histogram?: { from: number; to: number; count: number }[];
  levels?: { value: string; count: number }[];
}
interface Dataset {
  id: string;
  name: string;
  rows: number;
  columns: Column[];
  read_as: Record<string, unknown>;
  warnings: Warning[];
  created_at: string;
}

interface JobRequest {
  dataset: string;
  task?: string;
  target?: string;
  algorithm?: string;
  model?: string;
  features?: string[];
  exclude?: string[];
  types?: Record<string, ColumnType>;
  params?: Record<string, unknown>;
  search?: Record<string, unknown[]>;
  [field: string]: unknown;
}
interface Job {
  id: string;
  status: "queued" | "running" | "succeeded" | "failed" | "cancelled";
  request: JobRequest;
  progress: {
    fraction: number;
    stage: string;
    iteration: number | null;
    cost: number | null;
    seconds_left?: number | null;
  } | null;
  model: { name: string; version: number | null };
  promotion?: string;
  error: ProblemBody | null;
  created_at: string;
  started_at: string | null;
  finished_at: string | null;
}

interface Figures {
  loss?: number | null;
  rmse?: number | null;
  mae?: number | null;
  r2?: number | null;
  accuracy?: number | null;
  balanced_accuracy?: number | null;
  log_loss?: number | null;
  auc?: number | null;
  pr_auc?: number | null;
  precision?: number | null;
  recall?: number | null;
  f1?: number | null;
  expected_cost?: number | null;
  inertia?: number | null;
  log_likelihood?: number | null;
  explained_variance_ratio?: number | null;
}
type Metric = keyof Figures;
interface Scores extends Figures {
  rows: number;
  per_class?: (Figures & { class: unknown; rows: number })[];
}

interface ModelInput {
  name: string;
  type: ColumnType;
  typical?: unknown;
  levels?: string[];
}
/** What a `predict` key may read of a model. */
interface ModelOutline {
  name: string;
  version: number;
  task: string;
  target?: string | null;
  classes?: unknown[] | null;
  inputs: ModelInput[];
  /** Added by the page: the alias or the number that it was opened at. */
  selector: string;
}
interface Settings {
  algorithm: string;
  params: Record<string, unknown>;
  degree?: number;
  knots?: number;
  generate?: boolean;
  scaling?: string;
  target_transform?: string;
}
interface ModelSummary extends Omit<ModelOutline, "inputs">, Settings {
  rows: number;
  dataset: string | null;
  costs?: { false_positive: number; false_negative: number };
  aliases: string[];
  latest_version?: number;
  metrics: { train: Scores; validation: Scores | null; baseline: Scores | null };
  created_at: string;
}
interface Model extends ModelSummary {
  inputs: ModelInput[];
  converged: boolean;
  iterations: number;
  cost: number | null;
  job: string | null;
  positive?: unknown;
  threshold?: number;
  inherited?: string[];
  validation: {
    method: string;
    folds: number;
    ids?: "new" | "known";
    group_by: string | null;
    order_by: string | null;
    selection_score: boolean;
  } | null;
  loss?: string;
  quantile?: number;
  power?: number;
  exposure?: string;
  monotone?: Record<string, "up" | "down">;
  rating_table?: Factor[];
  coefficients?: Coefficient[];
  statistics?: Record<string, number | null>;
  clusters?: {
    size: number;
    summary?: string;
    centre: Record<string, unknown>;
    shares?: Record<string, LevelShare[]>;
    top_words?: string[];
  }[];
  components?: unknown[];
  members?: (Settings & { weight: number })[];
  leaderboard?: Trial[];
  diagnosis: (Warning & { exclude?: string[] })[];
  warnings: Warning[];
}
interface LevelShare {
  level: string;
  share: number;
  overall: number;
}
interface Effect {
  column: string;
  summary: string;
}
interface Coefficient {
  term: string;
  reference?: string;
  class?: unknown;
  estimate: number;
  std_error?: number;
  p_value?: number;
  ci_low?: number;
  ci_high?: number;
}
interface Factor {
  term: string;
  factor: number | null;
  ci_low?: number;
  ci_high?: number;
  reference: boolean;
}
interface Trial extends Settings {
  status: string;
  metric: string;
  score: number | null;
  spread: number | null;
  seconds: number | null;
  chosen: boolean;
}

interface Prediction {
  version: number;
  predictions: unknown[];
  probabilities?: Record<string, number>[];
  intervals?: [number, number][];
  explanations?: {
    class?: unknown;
    base: number;
    contributions: Record<string, number>;
    words?: Record<string, Record<string, number>>;
    reasons?: Reason[];
  }[];
  log_density?: number[];
  warnings?: Warning[];
}
interface Evaluation {
  verdict?: { code: string; message: string };
  metrics?: Scores;
  baseline?: Scores;
  drift: { column: string; drifted: boolean }[];
  warnings?: Warning[];
}
