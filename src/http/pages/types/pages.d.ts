// The types that the pages are built from.

type Content = Node | string | false | null | undefined | Content[];
type Tone = "good" | "caution" | "bad" | "info";
/** An option's value, or its value and its label. */
type Choice = string | [string, string];

interface Visit {
  /** The address after the section's name. */
  parts: string[];
  query: URLSearchParams;
  /** Aborted when the user goes to another page. */
  left: AbortSignal;
}
type View = (visit: Visit) => Promise<Content>;

interface TableColumn<Row> {
  title: Content;
  cell: (row: Row) => Content;
  /** A `minor` column is left out on a phone. */
  kind?: "number" | "prose" | "minor" | "number minor" | "prose minor";
}

/** A field of the training form. */
interface Setting {
  /** Its place in the request, such as `params.lambda`. */
  path: string;
  label: string;
  hint?: string;
  options?: Choice[];
  /**
   * How its text is read. By default as one number or word; several are searched. A `column` is
   * chosen from the dataset's, and `columns` are a list of them. `words` have commas between them.
   */
  kind?: "text" | "words" | "list" | "json" | "formulas" | "column" | "columns" | "dataset";
  /** What a list calls its empty choice; by default "default". */
  unset?: string;
  /** The message for leaving it empty, if it must be set. */
  required?: string;
  /** Settings of one path share what was typed, unless they differ in this. */
  meaning?: string;
}

/** One option for reading a file, or with a `column` for reading that one. */
interface ReadOption {
  key: string;
  column?: string;
  value: unknown;
  /** Set where it only repeats what the server guessed. */
  isGuess?: boolean;
}

/** One of a model's pages. */
interface Tab {
  /** In its address. */
  name: string;
  label: string;
  scope: Scope;
  show: (model: Model, left: AbortSignal) => Content | Promise<Content>;
}

/** All that the pages know of one kind of job. */
interface Task {
  /** The API's names for it. The form offers the algorithms that list one of them. */
  names: string[];
  /** Its choice in the training form. */
  label: string;
  /** What each of its requests states, such as `{task: "forecast"}`. */
  stated?: Partial<JobRequest>;
  /** The fields that the form always shows. */
  essentials: Setting[];
  /** The fields that are folded away, by heading. */
  advanced: Record<string, Setting[]>;
  /** Whether the form offers the columns to learn from. */
  takesFeatures: boolean;
  /** Which of its algorithms' parameters take several values, if any do. */
  howToSearch?: string;
  /** The name of a job. */
  title: (request: JobRequest) => string;
  /** How good a model is, in a sentence or two. */
  verdict: (model: Model) => Content;
  /** What comes before the plots in a report. */
  lead?: (model: Model, left: AbortSignal) => Content;
  /** The cards that follow the plots in a report. */
  report?: (model: Model, left: AbortSignal) => Content;
  /** The head of an answer on the Predict page, if it is not simply the target's value. */
  answer?: (model: ModelOutline, reply: Prediction) => Content;
  /** Whether `answer` shows the further columns and the explanation, which is then on by default. `false` if there is none. */
  explains?: boolean;
  /** Whether its models have no form in ONNX. */
  lacksOnnx?: boolean;
  /** Its own tabs, which follow the report. */
  tabs?: Tab[];
  /** The names of common tabs that do not apply to it. */
  hiddenTabs?: string[];
}

type Keep = ReturnType<typeof import("../assets/lib/draft.js").draft>;
