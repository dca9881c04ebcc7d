// Sources, schedules and webhooks, as the API gives them.

interface Source {
  name: string;
  kind: "postgres" | "mysql" | "sqlite" | "s3";
}

interface ImportRequest {
  url?: string;
  source?: string;
  query?: string;
  path?: string;
  model?: string;
  name?: string;
  extends?: string;
  key?: string;
  options?: object;
}

interface ImportJob {
  id: string;
  status: Job["status"];
  progress: { fraction: number; stage: string; rows?: number };
  dataset?: string;
  error: ProblemBody | null;
}

interface Schedule {
  name: string;
  cron: string;
  timezone: string;
  import?: ImportRequest;
  job?: Record<string, unknown>;
  score?: { model?: string; name?: string };
  prune?: { keep_versions?: number; keep_datasets?: number };
  paused?: boolean;
  next_run_at?: string | null;
  last_run?: Run | null;
}

interface Run {
  id: string;
  status: Job["status"];
  step: "start" | "import" | "train" | "score" | "prune";
  due_at: string | null;
  dataset: string | null;
  model: { name: string; version: number } | null;
  scores: string | null;
  jobs: string[];
  promoted: boolean;
  promotion: string | null;
  pruned: string[];
  error: ProblemBody | null;
  created_at: string;
}

interface Webhook {
  id: string;
  url: string;
  events: string[];
  paused: boolean;
  secret?: string;
}

interface Delivery {
  status: "pending" | "delivered" | "failed";
  attempts: number;
  last_error: string | null;
  next_attempt_at: string | null;
  payload: { type: string };
  created_at: string;
}
