// What the API says of a model that finds unusual rows.

interface Reason {
  column: string;
  message: string;
}
interface StrangeRow {
  row: number;
  ids?: Record<string, string>;
  score: number;
  flagged: boolean;
  known?: boolean;
  reasons: Reason[];
}
interface Model {
  anomaly?: {
    flagged: number;
    known_cases?: { rows: number; values: string[]; unmarked_are_ordinary: boolean };
    strangest: { row: number; score: number; columns: string[] }[];
    first_reasons: Record<string, number>;
  };
}
interface Figures {
  flagged?: number | null;
  cases?: number | null;
}
interface Prediction {
  scores?: number[];
  percentiles?: number[];
}
