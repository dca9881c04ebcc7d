// The API's types for forecasts.

/** A series' values in the series columns. */
type SeriesKey = Record<string, string | number | null>;

interface Figures {
  mase?: number | null;
  wape?: number | null;
  bias?: number | null;
  within_interval?: number | null;
}

interface SeriesScores {
  series: SeriesKey;
  metrics: Scores;
  baseline: Scores;
}

interface UnusualPeriod {
  series: SeriesKey;
  time: string | number;
  actual: number;
  prediction: number;
}

interface Model {
  forecast?: {
    summary: string;
    series: string[];
    series_count: number;
    horizon: number;
    by_series: SeriesScores[];
    unusual: UnusualPeriod[];
  };
}

interface Forecast {
  series: SeriesKey;
  time: string | number;
  prediction: number;
  interval: [number, number];
}

interface Forecasts {
  forecasts: Forecast[];
  warnings?: Warning[];
}
