-- Everything belongs to a project. In `models`, `versions` and `aliases`, the name of a model outside
-- `default` is `PROJECT/NAME`, so that their keys stay as they are.
ALTER TABLE api_keys ADD COLUMN project TEXT NOT NULL DEFAULT 'default';
ALTER TABLE datasets ADD COLUMN project TEXT NOT NULL DEFAULT 'default';
ALTER TABLE jobs ADD COLUMN project TEXT NOT NULL DEFAULT 'default';
ALTER TABLE models ADD COLUMN project TEXT NOT NULL DEFAULT 'default';

-- What a job does, and so what its `request` holds.
ALTER TABLE jobs ADD COLUMN kind TEXT NOT NULL DEFAULT 'train';

-- Lists and names are looked up within a project.
DROP INDEX datasets_by_age;
DROP INDEX datasets_by_name;
DROP INDEX jobs_by_age;
DROP INDEX models_by_age;
CREATE INDEX datasets_by_age ON datasets (project, created_at, id);
CREATE INDEX datasets_by_name ON datasets (project, name, created_at, id);
CREATE INDEX jobs_by_age ON jobs (project, created_at, id);
CREATE INDEX models_by_age ON models (project, created_at, name);
