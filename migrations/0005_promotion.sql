-- For a job that was to be promoted if better, how the comparison came out.
ALTER TABLE jobs ADD COLUMN promotion TEXT;
