// What the API says of a model that recommends.

type HeldOutInteractions = "random" | "latest" | "latest_of_each_user" | "dataset";
interface Recommendation {
  item: string | number;
  score: number;
  rating?: number;
}
interface JobRequest {
  item?: string;
}
interface Model {
  recommend?: {
    users?: number;
    items?: number;
    held_out?: HeldOutInteractions | null;
    rating_trials?: Trial[];
  };
}
interface Figures {
  ndcg?: number | null;
  hit_rate?: number | null;
  coverage?: number | null;
}
