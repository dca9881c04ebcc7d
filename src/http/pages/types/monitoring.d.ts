// Projects, notes and monitoring, as the API gives them.

interface Caller {
  project?: string;
}

interface Key {
  project: string | null;
  models?: string[];
}

interface ModelSummary {
  notes?: string;
  tags?: string[];
}

interface JobRequest {
  notes?: string;
  tags?: string[];
}

interface ProjectEntry {
  name: string;
  created_at: string | null;
}

interface Change {
  action: string;
  subject: string;
  project: string | null;
  key_id: string | null;
  key_name: string | null;
  created_at: string;
}

interface ColumnDrift {
  column: string;
  psi: number;
  drifted: boolean;
}

interface MonitoringDay {
  day: string;
  version: number;
  predictions: number;
  errors: number;
  outcomes: number;
  drift: ColumnDrift[];
  metrics: Scores | null;
}

interface Monitoring {
  model: string;
  version: number;
  summary: string;
  predictions: number;
  errors: number;
  kept: number;
  outcomes: number;
  drift: ColumnDrift[];
  metrics: Scores | null;
  baseline: Scores | null;
  validation: Scores | null;
  verdict: { code: string; message: string } | null;
  alerts: { kind: string; version: number; since: string; message: string }[];
  histograms: { prediction: unknown };
  id: string | null;
  keep_days: number | null;
  rows: boolean;
  days: MonitoringDay[];
}

interface KeptPrediction {
  version: number;
  predicted_at: string;
  prediction: unknown;
  outcome: string | null;
  inputs?: Record<string, unknown>;
}
