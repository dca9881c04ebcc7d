openapi: 3.1.0
info:
  title: fitd
  description: Upload a table, train a model and get its predictions. Outside the other servers' protocols, every error is an RFC 9457 problem object. The word in an operation's security requirement is the least scope that its key needs. An admin key without a project, and a server without keys, choose a project with the header `Fitd-Project`, whose name is percent-encoded; without it, the project is `default`.
  version: 0.2.0
servers:
- url: .
paths:
  /healthz:
    get:
      tags:
      - operations
      summary: Is the process alive?
      operationId: check_health
      responses:
        '200':
          description: It is, whatever the state of its storage.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
        '422':
          $ref: '#/components/responses/Invalid'
  /metrics:
    get:
      tags:
      - operations
      summary: Metrics for Prometheus
      operationId: get_metrics
      responses:
        '200':
          description: OpenMetrics text.
          content:
            application/openmetrics-text:
              schema:
                type: string
        '403':
          description: The server has no keys, and the request came from another site's page.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
        '422':
          $ref: '#/components/responses/Invalid'
  /mlflow/{ref}/health:
    get:
      tags:
      - mlflow
      summary: The same as `ping`
      operationId: check_model_health
      parameters:
      - name: ref
        in: path
        description: '`name` for the alias `default`, or `name@3`, `name@latest` or `name@alias`.'
        required: true
        schema:
          type: string
        example: price
      responses:
        '200':
          description: It is loaded. The body is a line break.
          content:
            text/plain:
              schema:
                type: string
        4XX:
          description: The request is refused.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/MlflowError'
        5XX:
          description: The server cannot answer.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/MlflowError'
      security:
      - key:
        - predict
      - {}
  /mlflow/{ref}/invocations:
    post:
      tags:
      - mlflow
      summary: Predict as an MLflow scoring server does
      operationId: invoke
      parameters:
      - name: ref
        in: path
        description: '`name` for the alias `default`, or `name@3`, `name@latest` or `name@alias`.'
        required: true
        schema:
          type: string
        example: price
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Invocation'
          application/octet-stream:
            schema:
              $ref: '#/components/schemas/Bytes'
          text/csv:
            schema:
              type: string
            example: |
              size,bedrooms
              1650,3
        required: true
      responses:
        '200':
          description: The predictions.
          headers:
            Fitd-Model:
              schema:
                type: string
              description: '`name@version`, percent-encoded.'
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InvocationReply'
        4XX:
          description: The request is refused.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/MlflowError'
        5XX:
          description: The server cannot answer.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/MlflowError'
      security:
      - key:
        - predict
      - {}
  /mlflow/{ref}/ping:
    get:
      tags:
      - mlflow
      summary: Is a model ready?
      operationId: ping_model
      parameters:
      - name: ref
        in: path
        description: '`name` for the alias `default`, or `name@3`, `name@latest` or `name@alias`.'
        required: true
        schema:
          type: string
        example: price
      responses:
        '200':
          description: It is loaded. The body is a line break.
          content:
            text/plain:
              schema:
                type: string
        4XX:
          description: The request is refused.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/MlflowError'
        5XX:
          description: The server cannot answer.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/MlflowError'
      security:
      - key:
        - predict
      - {}
  /mlflow/{ref}/version:
    get:
      tags:
      - mlflow
      summary: Get the MLflow version whose protocol is spoken
      operationId: get_mlflow_version
      parameters:
      - name: ref
        in: path
        description: '`name` for the alias `default`, or `name@3`, `name@latest` or `name@alias`.'
        required: true
        schema:
          type: string
        example: price
      responses:
        '200':
          description: Such as `3.19.0`.
          content:
            text/plain:
              schema:
                type: string
        4XX:
          description: The request is refused.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/MlflowError'
        5XX:
          description: The server cannot answer.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/MlflowError'
      security:
      - key:
        - predict
      - {}
  /readyz:
    get:
      tags:
      - operations
      summary: Does its storage answer?
      description: |-
        Models in memory keep predicting while this fails. A full disk does not fail it, since
        predictions and the deletions that make room must still reach the server.
      operationId: check_readiness
      responses:
        '200':
          description: The database and the blob store answer.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
        '422':
          $ref: '#/components/responses/Invalid'
        '503':
          description: One of them does not, or the server is stopping.
          content:
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
  /v1/algorithms:
    get:
      tags:
      - jobs
      summary: List the algorithms and their parameters
      operationId: list_algorithms
      responses:
        '200':
          description: All that a job can name.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Algorithms'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - predict
      - {}
  /v1/changes:
    get:
      tags:
      - projects
      summary: List who changed what
      description: A key without a project sees every project's changes, unless it chooses one. They are kept for 400 days.
      operationId: list_changes
      parameters:
      - name: limit
        in: query
        description: The most items to return. A page of very large items has fewer.
        required: false
        schema:
          type: integer
          format: int32
          default: 100
          maximum: 1000
          minimum: 1
      - name: cursor
        in: query
        description: The `next_cursor` of the page before.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: Newest first.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Change'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - admin
      - {}
  /v1/datasets:
    get:
      tags:
      - datasets
      summary: List datasets
      operationId: list_datasets
      parameters:
      - name: name
        in: query
        description: Only the datasets of this name. The first is the one that the name stands for.
        required: false
        schema:
          type: string
        example: houses
      - name: limit
        in: query
        description: The most items to return. A page of very large items has fewer.
        required: false
        schema:
          type: integer
          format: int32
          default: 100
          maximum: 1000
          minimum: 1
      - name: cursor
        in: query
        description: The `next_cursor` of the page before.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: Newest first.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Dataset'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - train
      - {}
    post:
      tags:
      - datasets
      summary: Upload a table
      description: |-
        The body is the file, raw or in a multipart form. Its content decides the format. `read_as` in
        the answer shows each guess, and the query parameter of the same name overrides it.
      operationId: upload_dataset
      parameters:
      - name: name
        in: query
        description: By default that of the dataset it extends, or else of the file.
        required: false
        schema:
          type: string
        example: houses
      - name: extends
        in: query
        description: A dataset whose rows come first, and whose column types apply.
        required: false
        schema:
          type: string
      - name: key
        in: query
        description: 'With `extends`: a column by which new rows replace old ones.'
        required: false
        schema:
          type: string
      - name: format
        in: query
        required: false
        schema:
          type: string
          enum:
          - csv
          - json
          - parquet
          - arrow
          - xlsx
          - xls
          - ods
          - mat
          - octave
          - wav
      - name: delimiter
        in: query
        description: 'Also by name: `comma`, `semicolon`, `tab`, `pipe`, `spaces`.'
        required: false
        schema:
          type: string
          enum:
          - ','
          - ;
          - \t
          - '|'
          - ' '
          - none
      - name: quoting
        in: query
        required: false
        schema:
          type: string
          description: How a quote is written inside a quoted cell.
          enum:
          - double
          - backslash
          - none
      - name: decimal
        in: query
        required: false
        schema:
          type: string
          description: The decimal mark.
          enum:
          - .
          - ','
      - name: header
        in: query
        description: Whether the table's first row names its columns.
        required: false
        schema:
          type: boolean
      - name: header_rows
        in: query
        description: How many rows the header has. They are joined into names, or skipped where they only describe.
        required: false
        schema:
          type: integer
          minimum: 0
      - name: skip_rows
        in: query
        description: How many rows, empty ones included, stand above the table.
        required: false
        schema:
          type: integer
          minimum: 0
      - name: units_row
        in: query
        description: Whether the row below the header holds units, and is left out.
        required: false
        schema:
          type: boolean
      - name: totals_row
        in: query
        description: |-
          Whether rows of totals are left out: those that add up, or else the last row. `false` also
          keeps notes below the table.
        required: false
        schema:
          type: boolean
      - name: encoding
        in: query
        description: A WHATWG label, such as `windows-1252`, `gbk` or `utf-16le`.
        required: false
        schema:
          type: string
      - name: date_order
        in: query
        required: false
        schema:
          type: string
          description: The order of day, month and year in a date such as 01/02/03.
          enum:
          - dmy
          - mdy
          - ymd
      - name: timezone
        in: query
        description: |-
          The clock of times that name none, such as `Europe/Berlin`. Times in UTC or with an offset
          are converted to it.
        required: false
        schema:
          type: string
      - name: missing
        in: query
        description: 'Further values that stand for a gap, separated by commas or as a JSON list: `-200,unknown`.'
        required: false
        schema:
          type: string
      - name: types
        in: query
        description: 'Types for columns, in place of the guesses: `zip:category,notes:text`.'
        required: false
        schema:
          type: string
      - name: columns
        in: query
        description: |-
          Options for single columns, as a JSON object in the form of `read_as.columns`:
          `{"pdays": {"missing": ["-1"]}, "price": {"decimal": "comma"}}`.
        required: false
        schema:
          type: string
      - name: sheet
        in: query
        description: A workbook's sheet, by name, or by its number from 1 among those that are not hidden.
        required: false
        schema:
          type: string
      - name: variables
        in: query
        description: 'A MATLAB file''s variables: `X,y`, or `X:Xval,y:yval` to rename.'
        required: false
        schema:
          type: string
      - name: Idempotency-Key
        in: header
        description: |-
          Any text of your choice. For a day, repeating the request with it returns what the first
          one created.
        required: false
        schema:
          type:
          - string
          - 'null'
          maxLength: 255
      requestBody:
        content:
          application/octet-stream:
            schema:
              $ref: '#/components/schemas/Bytes'
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/FileForm'
          text/csv:
            schema:
              type: string
            example: |
              size,bedrooms,price
              2100,3,400000
              1600,3,330000
              2400,4,460000
              1400,2,240000
        required: true
      responses:
        '201':
          description: The dataset, stored and synced.
          headers:
            Location:
              schema:
                type: string
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Dataset'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '406':
          $ref: '#/components/responses/NotAcceptable'
        '408':
          $ref: '#/components/responses/Timeout'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/TooLarge'
        '415':
          $ref: '#/components/responses/Unsupported'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - train
      - {}
  /v1/datasets/import:
    post:
      tags:
      - datasets
      summary: Import a table
      description: |-
        From a URL, from a source that the operator has named, or from a model's kept rows.
        `extends`, `key` and the reading
        options may stand in the body or, as for an upload, in the query.
      operationId: import_dataset
      parameters:
      - name: job
        in: query
        description: Answers at once with a job, which has progress, can be cancelled and survives a restart.
        required: false
        schema:
          type: boolean
      - name: wait
        in: query
        description: Answers as soon as the job ends, or after this many seconds with the job as it then is.
        required: false
        schema:
          type: number
          format: double
          maximum: 86400
          minimum: 0
        example: 60
      - name: extends
        in: query
        description: A dataset whose rows come first, and whose column types apply.
        required: false
        schema:
          type: string
      - name: key
        in: query
        description: 'With `extends`: a column by which new rows replace old ones.'
        required: false
        schema:
          type: string
      - name: format
        in: query
        required: false
        schema:
          type: string
          enum:
          - csv
          - json
          - parquet
          - arrow
          - xlsx
          - xls
          - ods
          - mat
          - octave
          - wav
      - name: delimiter
        in: query
        description: 'Also by name: `comma`, `semicolon`, `tab`, `pipe`, `spaces`.'
        required: false
        schema:
          type: string
          enum:
          - ','
          - ;
          - \t
          - '|'
          - ' '
          - none
      - name: quoting
        in: query
        required: false
        schema:
          type: string
          description: How a quote is written inside a quoted cell.
          enum:
          - double
          - backslash
          - none
      - name: decimal
        in: query
        required: false
        schema:
          type: string
          description: The decimal mark.
          enum:
          - .
          - ','
      - name: header
        in: query
        description: Whether the table's first row names its columns.
        required: false
        schema:
          type: boolean
      - name: header_rows
        in: query
        description: How many rows the header has. They are joined into names, or skipped where they only describe.
        required: false
        schema:
          type: integer
          minimum: 0
      - name: skip_rows
        in: query
        description: How many rows, empty ones included, stand above the table.
        required: false
        schema:
          type: integer
          minimum: 0
      - name: units_row
        in: query
        description: Whether the row below the header holds units, and is left out.
        required: false
        schema:
          type: boolean
      - name: totals_row
        in: query
        description: |-
          Whether rows of totals are left out: those that add up, or else the last row. `false` also
          keeps notes below the table.
        required: false
        schema:
          type: boolean
      - name: encoding
        in: query
        description: A WHATWG label, such as `windows-1252`, `gbk` or `utf-16le`.
        required: false
        schema:
          type: string
      - name: date_order
        in: query
        required: false
        schema:
          type: string
          description: The order of day, month and year in a date such as 01/02/03.
          enum:
          - dmy
          - mdy
          - ymd
      - name: timezone
        in: query
        description: |-
          The clock of times that name none, such as `Europe/Berlin`. Times in UTC or with an offset
          are converted to it.
        required: false
        schema:
          type: string
      - name: missing
        in: query
        description: 'Further values that stand for a gap, separated by commas or as a JSON list: `-200,unknown`.'
        required: false
        schema:
          type: string
      - name: types
        in: query
        description: 'Types for columns, in place of the guesses: `zip:category,notes:text`.'
        required: false
        schema:
          type: string
      - name: columns
        in: query
        description: |-
          Options for single columns, as a JSON object in the form of `read_as.columns`:
          `{"pdays": {"missing": ["-1"]}, "price": {"decimal": "comma"}}`.
        required: false
        schema:
          type: string
      - name: sheet
        in: query
        description: A workbook's sheet, by name, or by its number from 1 among those that are not hidden.
        required: false
        schema:
          type: string
      - name: variables
        in: query
        description: 'A MATLAB file''s variables: `X,y`, or `X:Xval,y:yval` to rename.'
        required: false
        schema:
          type: string
      - name: Idempotency-Key
        in: header
        description: |-
          Any text of your choice. For a day, repeating the request with it returns what the first
          one created.
        required: false
        schema:
          type:
          - string
          - 'null'
          maxLength: 255
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ImportRequest'
        required: true
      responses:
        '201':
          description: The dataset, stored and synced.
          headers:
            Location:
              schema:
                type: string
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Dataset'
        '202':
          description: 'With `job=true`: the job. Once it has succeeded, its `dataset` is the dataset''s id.'
          headers:
            Location:
              schema:
                type: string
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '406':
          $ref: '#/components/responses/NotAcceptable'
        '408':
          $ref: '#/components/responses/Timeout'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/TooLarge'
        '415':
          $ref: '#/components/responses/Unsupported'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - train
      - {}
  /v1/datasets/{ref}:
    get:
      tags:
      - datasets
      summary: Describe a dataset
      operationId: get_dataset
      parameters:
      - name: ref
        in: path
        description: A dataset's id, or its name for the newest of that name.
        required: true
        schema:
          type: string
        example: houses
      responses:
        '200':
          description: Its columns, and how its file was read.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Dataset'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - train
      - {}
    delete:
      tags:
      - datasets
      summary: Delete a dataset
      description: Models that were trained on it stay, and so do datasets that extend it. It is refused while a queued or running job needs it.
      operationId: delete_dataset
      parameters:
      - name: ref
        in: path
        description: A dataset's id, or its name for the newest of that name.
        required: true
        schema:
          type: string
        example: houses
      responses:
        '204':
          description: Deleted.
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - admin
      - {}
  /v1/datasets/{ref}/file:
    get:
      tags:
      - datasets
      summary: Download a dataset's file
      description: For a dataset that extends another, this is the file of the added rows.
      operationId: download_dataset
      parameters:
      - name: ref
        in: path
        description: A dataset's id, or its name for the newest of that name.
        required: true
        schema:
          type: string
        example: houses
      responses:
        '200':
          description: The bytes as they were uploaded.
          content:
            application/octet-stream:
              schema:
                $ref: '#/components/schemas/Bytes'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - train
      - {}
  /v1/datasets/{ref}/rows:
    get:
      tags:
      - datasets
      summary: Read a dataset's rows
      operationId: list_rows
      parameters:
      - name: ref
        in: path
        description: A dataset's id, or its name for the newest of that name.
        required: true
        schema:
          type: string
        example: houses
      - name: limit
        in: query
        description: The most items to return. A page of very large items has fewer.
        required: false
        schema:
          type: integer
          format: int32
          default: 100
          maximum: 1000
          minimum: 1
      - name: cursor
        in: query
        description: The `next_cursor` of the page before.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: As they were read, in the file's order.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Row'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - train
      - {}
  /v1/jobs:
    get:
      tags:
      - jobs
      summary: List jobs
      operationId: list_jobs
      parameters:
      - name: kind
        in: query
        description: By default `train`.
        required: false
        schema:
          type: string
          enum:
          - train
          - import
          - score
      - name: tag
        in: query
        description: Only items with this tag. Several, repeated or with commas between them, must all be there.
        required: false
        schema:
          type: string
      - name: task
        in: query
        required: false
        schema:
          type: string
          enum:
          - regression
          - classification
          - clustering
          - decomposition
          - forecast
          - anomaly
          - recommend
      - name: q
        in: query
        description: Words that must all be in the model's name, the notes or the tags, in any case.
        required: false
        schema:
          type: string
      - name: limit
        in: query
        description: The most items to return. A page of very large items has fewer.
        required: false
        schema:
          type: integer
          format: int32
          default: 100
          maximum: 1000
          minimum: 1
      - name: cursor
        in: query
        description: The `next_cursor` of the page before.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: Newest first.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Job'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - train
      - {}
    post:
      tags:
      - jobs
      summary: Train a model
      description: Checks the request against the dataset, and queues it. The job survives a restart.
      operationId: submit_job
      parameters:
      - name: wait
        in: query
        description: Answers as soon as the job ends, or after this many seconds with the job as it then is.
        required: false
        schema:
          type: number
          format: double
          maximum: 86400
          minimum: 0
        example: 60
      - name: Idempotency-Key
        in: header
        description: |-
          Any text of your choice. For a day, repeating the request with it returns what the first
          one created.
        required: false
        schema:
          type:
          - string
          - 'null'
          maxLength: 255
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/JobRequest'
        required: true
      responses:
        '202':
          description: The job. Its `status` says whether it has ended, and how.
          headers:
            Location:
              schema:
                type: string
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '406':
          $ref: '#/components/responses/NotAcceptable'
        '408':
          $ref: '#/components/responses/Timeout'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/TooLarge'
        '415':
          $ref: '#/components/responses/Unsupported'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - train
      - {}
  /v1/jobs/{id}:
    get:
      tags:
      - jobs
      summary: Get a job, or wait for it
      operationId: get_job
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
        example: job_0663a1f0c4d2e8b71f09a3c5
      - name: wait
        in: query
        description: Answers as soon as the job ends, or after this many seconds with the job as it then is.
        required: false
        schema:
          type: number
          format: double
          maximum: 86400
          minimum: 0
        example: 60
      responses:
        '200':
          description: The job.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - train
      - {}
  /v1/jobs/{id}/cancel:
    post:
      tags:
      - jobs
      summary: Cancel a job
      description: The job makes no model or dataset. Cancelling it again is harmless; one that has succeeded or failed is a conflict.
      operationId: cancel_job
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
        example: job_0663a1f0c4d2e8b71f09a3c5
      responses:
        '200':
          description: The cancelled job.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Job'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - train
      - {}
  /v1/jobs/{id}/events:
    get:
      tags:
      - jobs
      summary: Follow a job
      description: |-
        Server-sent events, each with the job as its data: `progress` whenever it changes, and one
        `end`. A stream that closes without `end` was interrupted, and can be opened again.
      operationId: follow_job
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
        example: job_0663a1f0c4d2e8b71f09a3c5
      responses:
        '200':
          description: The stream.
          content:
            text/event-stream:
              schema: {}
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - train
      - {}
  /v1/jobs/{id}/history:
    get:
      tags:
      - jobs
      summary: Get a job's cost history
      operationId: get_history
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
        example: job_0663a1f0c4d2e8b71f09a3c5
      responses:
        '200':
          description: The final fit's costs, also while it runs.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/History'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - train
      - {}
  /v1/jobs/{id}/plots:
    get:
      tags:
      - plots
      summary: List a job's plots
      description: They show its cost so far, also while it runs and after it has diverged.
      operationId: list_job_plots
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
        example: job_0663a1f0c4d2e8b71f09a3c5
      responses:
        '200':
          description: Those that can be drawn now.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Plots'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - train
      - {}
  /v1/jobs/{id}/plots/{file}:
    get:
      tags:
      - plots
      summary: Get a job's plot
      operationId: get_job_plot
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
        example: job_0663a1f0c4d2e8b71f09a3c5
      - name: file
        in: path
        description: A plot's name, and then `.svg` for the picture or `.json` for its numbers.
        required: true
        schema:
          type: string
        example: cost.svg
      - name: width
        in: query
        description: The picture's width in pixels; 640 by default. Its text is the same size at any width.
        required: false
        schema:
          type: integer
          format: int32
          maximum: 2000
          minimum: 280
      - name: column
        in: query
        description: The column that the plot `effect` or `input` shows; by default the most important or most changed.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: The picture, or its numbers.
          content:
            image/svg+xml:
              schema:
                type: string
            application/json:
              schema:
                $ref: '#/components/schemas/Figure'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - train
      - {}
  /v1/keys:
    get:
      tags:
      - keys
      summary: List keys
      description: A key without a project sees the keys of every project, unless it chooses one.
      operationId: list_keys
      parameters:
      - name: limit
        in: query
        description: The most items to return. A page of very large items has fewer.
        required: false
        schema:
          type: integer
          format: int32
          default: 100
          maximum: 1000
          minimum: 1
      - name: cursor
        in: query
        description: The `next_cursor` of the page before.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: Newest first, without their secrets.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Key'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - admin
      - {}
    post:
      tags:
      - keys
      summary: Create a key
      description: From the first key on, the server needs one for every route with data, so make an `admin` key first.
      operationId: create_key
      parameters:
      - name: Idempotency-Key
        in: header
        description: |-
          Any text of your choice. For a day, repeating the request with it returns what the first
          one created.
        required: false
        schema:
          type:
          - string
          - 'null'
          maxLength: 255
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/KeyRequest'
        required: true
      responses:
        '201':
          description: The key, with its secret this once.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Key'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '406':
          $ref: '#/components/responses/NotAcceptable'
        '408':
          $ref: '#/components/responses/Timeout'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/TooLarge'
        '415':
          $ref: '#/components/responses/Unsupported'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - admin
      - {}
  /v1/keys/current:
    get:
      tags:
      - keys
      summary: Learn what a key may do
      operationId: get_current_key
      responses:
        '200':
          description: Also without a key, or with a wrong one.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/CurrentKey'
        '422':
          $ref: '#/components/responses/Invalid'
  /v1/keys/{id}:
    delete:
      tags:
      - keys
      summary: Revoke a key
      description: The last admin key is refused, unless the server has `FITD_ADMIN_KEY`.
      operationId: delete_key
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
        example: key_0663a1f0c4d2e8b71f09a3c5
      - name: force
        in: query
        description: Revokes it even if it is the last admin key.
        required: false
        schema:
          type: boolean
      responses:
        '204':
          description: Revoked here at once, and on other servers within a second.
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - admin
      - {}
  /v1/models:
    get:
      tags:
      - models
      summary: List models
      description: A model passes the filters if any of its versions does.
      operationId: list_models
      parameters:
      - name: tag
        in: query
        description: Only items with this tag. Several, repeated or with commas between them, must all be there.
        required: false
        schema:
          type: string
      - name: task
        in: query
        required: false
        schema:
          type: string
          enum:
          - regression
          - classification
          - clustering
          - decomposition
          - forecast
          - anomaly
          - recommend
      - name: q
        in: query
        description: Words that must all be in the model's name, the notes or the tags, in any case.
        required: false
        schema:
          type: string
      - name: limit
        in: query
        description: The most items to return. A page of very large items has fewer.
        required: false
        schema:
          type: integer
          format: int32
          default: 100
          maximum: 1000
          minimum: 1
      - name: cursor
        in: query
        description: The `next_cursor` of the page before.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: One item per name, the newest name first.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_ModelListing'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - train
      - {}
  /v1/models/import:
    post:
      tags:
      - models
      summary: Import a model
      operationId: import_model
      parameters:
      - name: name
        in: query
        description: By default the name in the file. Under a name that exists, it becomes the next version.
        required: false
        schema:
          type: string
      - name: promote
        in: query
        description: Points `default` at the new version. It needs an `admin` key.
        required: false
        schema:
          type: boolean
      - name: Idempotency-Key
        in: header
        description: |-
          Any text of your choice. For a day, repeating the request with it returns what the first
          one created.
        required: false
        schema:
          type:
          - string
          - 'null'
          maxLength: 255
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ModelFile'
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/FileForm'
        required: true
      responses:
        '201':
          description: The new version.
          headers:
            Location:
              schema:
                type: string
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Model'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '406':
          $ref: '#/components/responses/NotAcceptable'
        '408':
          $ref: '#/components/responses/Timeout'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/TooLarge'
        '415':
          $ref: '#/components/responses/Unsupported'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - train
      - {}
  /v1/models/{name}/aliases/{alias}:
    put:
      tags:
      - models
      summary: Point an alias at a version
      description: 'The switch is atomic: every prediction is made by one version or the other, and says which.'
      operationId: set_alias
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
        example: price
      - name: alias
        in: path
        description: A name that starts with a letter.
        required: true
        schema:
          type: string
        example: default
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/AliasRequest'
        required: true
      responses:
        '200':
          description: The alias as it now stands.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Alias'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '406':
          $ref: '#/components/responses/NotAcceptable'
        '408':
          $ref: '#/components/responses/Timeout'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/TooLarge'
        '415':
          $ref: '#/components/responses/Unsupported'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - admin
      - {}
    delete:
      tags:
      - models
      summary: Delete an alias
      operationId: delete_alias
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
        example: price
      - name: alias
        in: path
        description: A name that starts with a letter.
        required: true
        schema:
          type: string
        example: default
      responses:
        '204':
          description: Deleted. The version stays.
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - admin
      - {}
  /v1/models/{name}/monitoring:
    get:
      tags:
      - monitoring
      summary: See how a model is doing
      description: |-
        Every model's predictions are counted, without their rows. Other servers' counts arrive within
        about a second. `metrics` needs predictions that are kept by id, and their outcomes.
      operationId: get_monitoring
      parameters:
      - name: name
        in: path
        description: A model's name. To read one version's monitoring, add `@` and its number or alias.
        required: true
        schema:
          type: string
        example: price
      - name: days
        in: query
        description: |-
          How many days to show, counting today. Days are UTC's. Outcomes that arrived in these days
          count even if their predictions are older.
        required: false
        schema:
          type: integer
          format: int32
          default: 30
          maximum: 400
          minimum: 1
      responses:
        '200':
          description: Its volume, drift and live scores.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Monitoring'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - train
      - {}
    put:
      tags:
      - monitoring
      summary: Keep a model's predictions by id
      description: It holds for every version and protocol. A row without the id is still answered, and is counted in `not_kept`.
      operationId: set_monitoring
      parameters:
      - name: name
        in: path
        description: A model's name. To read one version's monitoring, add `@` and its number or alias.
        required: true
        schema:
          type: string
        example: price
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/MonitoringSettings'
        required: true
      responses:
        '200':
          description: The settings as they now stand.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/MonitoringSettings'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '406':
          $ref: '#/components/responses/NotAcceptable'
        '408':
          $ref: '#/components/responses/Timeout'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/TooLarge'
        '415':
          $ref: '#/components/responses/Unsupported'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - admin
      - {}
  /v1/models/{name}/monitoring/{file}:
    get:
      tags:
      - monitoring
      summary: Get a plot of a model's monitoring
      operationId: get_monitoring_plot
      parameters:
      - name: name
        in: path
        description: A model's name. To read one version's monitoring, add `@` and its number or alias.
        required: true
        schema:
          type: string
        example: price
      - name: file
        in: path
        description: '`volume`, `drift`, `score`, `predictions` or `input`, and then `.svg` or `.json`.'
        required: true
        schema:
          type: string
        example: volume.svg
      - name: days
        in: query
        description: |-
          How many days to show, counting today. Days are UTC's. Outcomes that arrived in these days
          count even if their predictions are older.
        required: false
        schema:
          type: integer
          format: int32
          default: 30
          maximum: 400
          minimum: 1
      - name: width
        in: query
        description: The picture's width in pixels; 640 by default. Its text is the same size at any width.
        required: false
        schema:
          type: integer
          format: int32
          maximum: 2000
          minimum: 280
      - name: column
        in: query
        description: The column that the plot `effect` or `input` shows; by default the most important or most changed.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: The picture, or its numbers.
          content:
            image/svg+xml:
              schema:
                type: string
            application/json:
              schema:
                $ref: '#/components/schemas/Figure'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - train
      - {}
  /v1/models/{name}/outcomes:
    post:
      tags:
      - monitoring
      summary: Send what really happened
      description: |-
        The body is any table with the id and the target, read as for `predict`. An outcome goes to the
        newest prediction for its id, and sending it again corrects it.
      operationId: add_outcomes
      parameters:
      - name: name
        in: path
        description: A model's name. To read one version's monitoring, add `@` and its number or alias.
        required: true
        schema:
          type: string
        example: price
      - name: predicted_before
        in: query
        description: |-
          Passes over the predictions from this date in UTC, or this RFC 3339 time, on. It is for
          outcomes that arrive after their ids have been predicted again.
        required: false
        schema:
          type: string
        example: 2030-01-01
      - name: dataset
        in: query
        description: A stored dataset to score in place of the body. It needs the scope `train`.
        required: false
        schema:
          type: string
      - name: format
        in: query
        required: false
        schema:
          type: string
          enum:
          - csv
          - json
          - parquet
          - arrow
          - xlsx
          - xls
          - ods
          - mat
          - octave
          - wav
      - name: delimiter
        in: query
        description: 'Also by name: `comma`, `semicolon`, `tab`, `pipe`, `spaces`.'
        required: false
        schema:
          type: string
          enum:
          - ','
          - ;
          - \t
          - '|'
          - ' '
          - none
      - name: quoting
        in: query
        required: false
        schema:
          type: string
          description: How a quote is written inside a quoted cell.
          enum:
          - double
          - backslash
          - none
      - name: decimal
        in: query
        required: false
        schema:
          type: string
          description: The decimal mark.
          enum:
          - .
          - ','
      - name: header
        in: query
        description: Whether the table's first row names its columns.
        required: false
        schema:
          type: boolean
      - name: header_rows
        in: query
        description: How many rows the header has. They are joined into names, or skipped where they only describe.
        required: false
        schema:
          type: integer
          minimum: 0
      - name: skip_rows
        in: query
        description: How many rows, empty ones included, stand above the table.
        required: false
        schema:
          type: integer
          minimum: 0
      - name: units_row
        in: query
        description: Whether the row below the header holds units, and is left out.
        required: false
        schema:
          type: boolean
      - name: totals_row
        in: query
        description: |-
          Whether rows of totals are left out: those that add up, or else the last row. `false` also
          keeps notes below the table.
        required: false
        schema:
          type: boolean
      - name: encoding
        in: query
        description: A WHATWG label, such as `windows-1252`, `gbk` or `utf-16le`.
        required: false
        schema:
          type: string
      - name: date_order
        in: query
        required: false
        schema:
          type: string
          description: The order of day, month and year in a date such as 01/02/03.
          enum:
          - dmy
          - mdy
          - ymd
      - name: timezone
        in: query
        description: |-
          The clock of times that name none, such as `Europe/Berlin`. Times in UTC or with an offset
          are converted to it.
        required: false
        schema:
          type: string
      - name: missing
        in: query
        description: 'Further values that stand for a gap, separated by commas or as a JSON list: `-200,unknown`.'
        required: false
        schema:
          type: string
      - name: types
        in: query
        description: 'Types for columns, in place of the guesses: `zip:category,notes:text`.'
        required: false
        schema:
          type: string
      - name: columns
        in: query
        description: |-
          Options for single columns, as a JSON object in the form of `read_as.columns`:
          `{"pdays": {"missing": ["-1"]}, "price": {"decimal": "comma"}}`.
        required: false
        schema:
          type: string
      - name: sheet
        in: query
        description: A workbook's sheet, by name, or by its number from 1 among those that are not hidden.
        required: false
        schema:
          type: string
      - name: variables
        in: query
        description: 'A MATLAB file''s variables: `X,y`, or `X:Xval,y:yval` to rename.'
        required: false
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              type: array
              items:
                $ref: '#/components/schemas/Row'
            example:
            - id: A17
              price: 300000
          application/vnd.apache.parquet:
            schema:
              $ref: '#/components/schemas/Bytes'
          text/csv:
            schema:
              type: string
            example: |
              id,price
              A17,300000
        required: true
      responses:
        '200':
          description: How many found their predictions. Those are stored and synced.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/MatchCounts'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '406':
          $ref: '#/components/responses/NotAcceptable'
        '408':
          $ref: '#/components/responses/Timeout'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/TooLarge'
        '415':
          $ref: '#/components/responses/Unsupported'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - train
      - {}
  /v1/models/{name}/predictions:
    get:
      tags:
      - monitoring
      summary: See what is kept under an id
      operationId: list_kept
      parameters:
      - name: name
        in: path
        description: A model's name. To read one version's monitoring, add `@` and its number or alias.
        required: true
        schema:
          type: string
        example: price
      - name: id
        in: query
        description: A value of the id column.
        required: true
        schema:
          type: string
        example: A17
      responses:
        '200':
          description: Its predictions, with their inputs and outcomes.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/KeptPredictions'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - train
      - {}
    delete:
      tags:
      - monitoring
      summary: Delete what is kept under an id
      description: Its predictions go, with their inputs and outcomes. The counts, and datasets that were made from the rows, stay.
      operationId: delete_kept
      parameters:
      - name: name
        in: path
        description: A model's name. To read one version's monitoring, add `@` and its number or alias.
        required: true
        schema:
          type: string
        example: price
      - name: id
        in: query
        description: A value of the id column.
        required: true
        schema:
          type: string
        example: A17
      responses:
        '204':
          description: Deleted.
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - admin
      - {}
  /v1/models/{name}/versions:
    get:
      tags:
      - models
      summary: List a model's versions
      operationId: list_versions
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
        example: price
      - name: tag
        in: query
        description: Only items with this tag. Several, repeated or with commas between them, must all be there.
        required: false
        schema:
          type: string
      - name: task
        in: query
        required: false
        schema:
          type: string
          enum:
          - regression
          - classification
          - clustering
          - decomposition
          - forecast
          - anomaly
          - recommend
      - name: q
        in: query
        description: Words that must all be in the model's name, the notes or the tags, in any case.
        required: false
        schema:
          type: string
      - name: limit
        in: query
        description: The most items to return. A page of very large items has fewer.
        required: false
        schema:
          type: integer
          format: int32
          default: 100
          maximum: 1000
          minimum: 1
      - name: cursor
        in: query
        description: The `next_cursor` of the page before.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: Newest first.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_VersionSummary'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - train
      - {}
  /v1/models/{ref}:
    get:
      tags:
      - models
      summary: Describe a model
      operationId: get_model
      parameters:
      - name: ref
        in: path
        description: '`name` for the alias `default`, or `name@3`, `name@latest` or `name@alias`.'
        required: true
        schema:
          type: string
        example: price
      responses:
        '200':
          description: The model's report, or for a `predict` key only its interface.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ModelView'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - predict
      - {}
    delete:
      tags:
      - models
      summary: Delete a version, or a whole model
      description: A version that an alias points at is refused. Its number is never used again.
      operationId: delete_model
      parameters:
      - name: ref
        in: path
        description: '`name` for the alias `default`, or `name@3`, `name@latest` or `name@alias`.'
        required: true
        schema:
          type: string
        example: price
      - name: all
        in: query
        description: 'With a bare name: deletes every version and alias, and cancels the model''s unfinished jobs.'
        required: false
        schema:
          type: boolean
      responses:
        '204':
          description: Deleted.
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - admin
      - {}
  /v1/models/{ref}/anomalies:
    get:
      tags:
      - models
      summary: List the strangest training rows
      description: |-
        For a model of the task `anomaly`. Each row comes with the columns that make it strange, their
        values and what is usual.
      operationId: list_anomalies
      parameters:
      - name: ref
        in: path
        description: '`name` for the alias `default`, or `name@3`, `name@latest` or `name@alias`.'
        required: true
        schema:
          type: string
        example: price
      - name: n
        in: query
        description: How many rows; 100 by default.
        required: false
        schema:
          type: integer
          maximum: 1000
          minimum: 1
      responses:
        '200':
          description: The rows, by their numbers in the dataset.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Anomalies'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - train
      - {}
  /v1/models/{ref}/effects:
    get:
      tags:
      - models
      summary: Say which way each column acts
      description: |-
        Each point is a partial dependence: the mean prediction of sampled training rows that are all
        given that value. A model without a target has none.
      operationId: list_effects
      parameters:
      - name: ref
        in: path
        description: '`name` for the alias `default`, or `name@3`, `name@latest` or `name@alias`.'
        required: true
        schema:
          type: string
        example: price
      responses:
        '200':
          description: A curve and a sentence for each column.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Effects'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - train
      - {}
  /v1/models/{ref}/evaluate:
    post:
      tags:
      - models
      summary: Check a model on new rows
      description: |-
        The body is read as for `predict`. The answer says which columns have drifted from those that
        the model was trained on. If the rows have the target, it also says whether the model holds.
      operationId: evaluate
      parameters:
      - name: ref
        in: path
        description: '`name` for the alias `default`, or `name@3`, `name@latest` or `name@alias`.'
        required: true
        schema:
          type: string
        example: price
      - name: dataset
        in: query
        description: A stored dataset to score in place of the body. It needs the scope `train`.
        required: false
        schema:
          type: string
      - name: threshold
        in: query
        description: The probability from which the positive one of two classes is predicted.
        required: false
        schema:
          type: number
          format: double
      - name: format
        in: query
        required: false
        schema:
          type: string
          enum:
          - csv
          - json
          - parquet
          - arrow
          - xlsx
          - xls
          - ods
          - mat
          - octave
          - wav
      - name: delimiter
        in: query
        description: 'Also by name: `comma`, `semicolon`, `tab`, `pipe`, `spaces`.'
        required: false
        schema:
          type: string
          enum:
          - ','
          - ;
          - \t
          - '|'
          - ' '
          - none
      - name: quoting
        in: query
        required: false
        schema:
          type: string
          description: How a quote is written inside a quoted cell.
          enum:
          - double
          - backslash
          - none
      - name: decimal
        in: query
        required: false
        schema:
          type: string
          description: The decimal mark.
          enum:
          - .
          - ','
      - name: header
        in: query
        description: Whether the table's first row names its columns.
        required: false
        schema:
          type: boolean
      - name: header_rows
        in: query
        description: How many rows the header has. They are joined into names, or skipped where they only describe.
        required: false
        schema:
          type: integer
          minimum: 0
      - name: skip_rows
        in: query
        description: How many rows, empty ones included, stand above the table.
        required: false
        schema:
          type: integer
          minimum: 0
      - name: units_row
        in: query
        description: Whether the row below the header holds units, and is left out.
        required: false
        schema:
          type: boolean
      - name: totals_row
        in: query
        description: |-
          Whether rows of totals are left out: those that add up, or else the last row. `false` also
          keeps notes below the table.
        required: false
        schema:
          type: boolean
      - name: encoding
        in: query
        description: A WHATWG label, such as `windows-1252`, `gbk` or `utf-16le`.
        required: false
        schema:
          type: string
      - name: date_order
        in: query
        required: false
        schema:
          type: string
          description: The order of day, month and year in a date such as 01/02/03.
          enum:
          - dmy
          - mdy
          - ymd
      - name: timezone
        in: query
        description: |-
          The clock of times that name none, such as `Europe/Berlin`. Times in UTC or with an offset
          are converted to it.
        required: false
        schema:
          type: string
      - name: missing
        in: query
        description: 'Further values that stand for a gap, separated by commas or as a JSON list: `-200,unknown`.'
        required: false
        schema:
          type: string
      - name: types
        in: query
        description: 'Types for columns, in place of the guesses: `zip:category,notes:text`.'
        required: false
        schema:
          type: string
      - name: columns
        in: query
        description: |-
          Options for single columns, as a JSON object in the form of `read_as.columns`:
          `{"pdays": {"missing": ["-1"]}, "price": {"decimal": "comma"}}`.
        required: false
        schema:
          type: string
      - name: sheet
        in: query
        description: A workbook's sheet, by name, or by its number from 1 among those that are not hidden.
        required: false
        schema:
          type: string
      - name: variables
        in: query
        description: 'A MATLAB file''s variables: `X,y`, or `X:Xval,y:yval` to rename.'
        required: false
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              type: array
              items:
                $ref: '#/components/schemas/Row'
            example:
            - size: 1650
              bedrooms: 3
              price: 300000
          application/vnd.apache.parquet:
            schema:
              $ref: '#/components/schemas/Bytes'
          text/csv:
            schema:
              type: string
            example: |
              size,bedrooms,price
              1650,3,300000
        required: true
      responses:
        '200':
          description: The verdict, the scores and the drift.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/EvaluationReply'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '406':
          $ref: '#/components/responses/NotAcceptable'
        '408':
          $ref: '#/components/responses/Timeout'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/TooLarge'
        '415':
          $ref: '#/components/responses/Unsupported'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - train
      - {}
  /v1/models/{ref}/export:
    get:
      tags:
      - models
      summary: Export a model
      operationId: export_model
      parameters:
      - name: ref
        in: path
        description: '`name` for the alias `default`, or `name@3`, `name@latest` or `name@alias`.'
        required: true
        schema:
          type: string
        example: price
      - name: format
        in: query
        required: false
        schema:
          type: string
          enum:
          - fitd
          - onnx
      responses:
        '200':
          description: The model as a file.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ModelFile'
            application/octet-stream:
              schema:
                $ref: '#/components/schemas/Bytes'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - train
      - {}
  /v1/models/{ref}/forecast:
    get:
      tags:
      - models
      summary: Forecast the next periods
      description: Every series is forecast from the history that the model was trained on.
      operationId: get_forecast
      parameters:
      - name: ref
        in: path
        description: '`name` for the alias `default`, or `name@3`, `name@latest` or `name@alias`.'
        required: true
        schema:
          type: string
        example: price
      - name: horizon
        in: query
        description: How many periods ahead; by default as many as the model was trained for.
        required: false
        schema:
          type: integer
          maximum: 10000
          minimum: 1
      - name: intervals
        in: query
        description: Adds intervals at this level, such as 0.9.
        required: false
        schema:
          type: number
          format: double
      - name: series
        in: query
        description: |-
          A series' values, repeated in the order of the series columns. Fewer values pick every
          series that starts with them.
        required: false
        schema:
          type: array
          items:
            type: string
      responses:
        '200':
          description: JSON, unless `Accept` asks for a table of the series columns, the time and the forecast.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Forecasts'
            text/csv:
              schema:
                type: string
            application/vnd.apache.parquet:
              schema:
                $ref: '#/components/schemas/Bytes'
            application/vnd.apache.arrow.file:
              schema:
                $ref: '#/components/schemas/Bytes'
            application/vnd.apache.arrow.stream:
              schema:
                $ref: '#/components/schemas/Bytes'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - predict
      - {}
    post:
      tags:
      - models
      summary: Forecast from newer rows
      description: |-
        The body is read as for `predict`. It may have newer history, a series that training lacked, and
        coming rows with their `known_ahead` columns and an empty target. The series in the body are
        forecast, and nothing is stored.
      operationId: forecast_from_rows
      parameters:
      - name: ref
        in: path
        description: '`name` for the alias `default`, or `name@3`, `name@latest` or `name@alias`.'
        required: true
        schema:
          type: string
        example: price
      - name: horizon
        in: query
        description: How many periods ahead; by default as many as the model was trained for.
        required: false
        schema:
          type: integer
          maximum: 10000
          minimum: 1
      - name: intervals
        in: query
        description: Adds intervals at this level, such as 0.9.
        required: false
        schema:
          type: number
          format: double
      - name: series
        in: query
        description: |-
          A series' values, repeated in the order of the series columns. Fewer values pick every
          series that starts with them.
        required: false
        schema:
          type: array
          items:
            type: string
      - name: dataset
        in: query
        description: A stored dataset to score in place of the body. It needs the scope `train`.
        required: false
        schema:
          type: string
      - name: format
        in: query
        required: false
        schema:
          type: string
          enum:
          - csv
          - json
          - parquet
          - arrow
          - xlsx
          - xls
          - ods
          - mat
          - octave
          - wav
      - name: delimiter
        in: query
        description: 'Also by name: `comma`, `semicolon`, `tab`, `pipe`, `spaces`.'
        required: false
        schema:
          type: string
          enum:
          - ','
          - ;
          - \t
          - '|'
          - ' '
          - none
      - name: quoting
        in: query
        required: false
        schema:
          type: string
          description: How a quote is written inside a quoted cell.
          enum:
          - double
          - backslash
          - none
      - name: decimal
        in: query
        required: false
        schema:
          type: string
          description: The decimal mark.
          enum:
          - .
          - ','
      - name: header
        in: query
        description: Whether the table's first row names its columns.
        required: false
        schema:
          type: boolean
      - name: header_rows
        in: query
        description: How many rows the header has. They are joined into names, or skipped where they only describe.
        required: false
        schema:
          type: integer
          minimum: 0
      - name: skip_rows
        in: query
        description: How many rows, empty ones included, stand above the table.
        required: false
        schema:
          type: integer
          minimum: 0
      - name: units_row
        in: query
        description: Whether the row below the header holds units, and is left out.
        required: false
        schema:
          type: boolean
      - name: totals_row
        in: query
        description: |-
          Whether rows of totals are left out: those that add up, or else the last row. `false` also
          keeps notes below the table.
        required: false
        schema:
          type: boolean
      - name: encoding
        in: query
        description: A WHATWG label, such as `windows-1252`, `gbk` or `utf-16le`.
        required: false
        schema:
          type: string
      - name: date_order
        in: query
        required: false
        schema:
          type: string
          description: The order of day, month and year in a date such as 01/02/03.
          enum:
          - dmy
          - mdy
          - ymd
      - name: timezone
        in: query
        description: |-
          The clock of times that name none, such as `Europe/Berlin`. Times in UTC or with an offset
          are converted to it.
        required: false
        schema:
          type: string
      - name: missing
        in: query
        description: 'Further values that stand for a gap, separated by commas or as a JSON list: `-200,unknown`.'
        required: false
        schema:
          type: string
      - name: types
        in: query
        description: 'Types for columns, in place of the guesses: `zip:category,notes:text`.'
        required: false
        schema:
          type: string
      - name: columns
        in: query
        description: |-
          Options for single columns, as a JSON object in the form of `read_as.columns`:
          `{"pdays": {"missing": ["-1"]}, "price": {"decimal": "comma"}}`.
        required: false
        schema:
          type: string
      - name: sheet
        in: query
        description: A workbook's sheet, by name, or by its number from 1 among those that are not hidden.
        required: false
        schema:
          type: string
      - name: variables
        in: query
        description: 'A MATLAB file''s variables: `X,y`, or `X:Xval,y:yval` to rename.'
        required: false
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              type: array
              items:
                $ref: '#/components/schemas/Row'
            example:
            - store: North
              day: 2025-03-01
              sales: 410
          application/vnd.apache.parquet:
            schema:
              $ref: '#/components/schemas/Bytes'
          text/csv:
            schema:
              type: string
            example: |
              store,day,sales
              North,2025-03-01,410
        required: true
      responses:
        '200':
          description: As for `GET`.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Forecasts'
            text/csv:
              schema:
                type: string
            application/vnd.apache.parquet:
              schema:
                $ref: '#/components/schemas/Bytes'
            application/vnd.apache.arrow.file:
              schema:
                $ref: '#/components/schemas/Bytes'
            application/vnd.apache.arrow.stream:
              schema:
                $ref: '#/components/schemas/Bytes'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '406':
          $ref: '#/components/responses/NotAcceptable'
        '408':
          $ref: '#/components/responses/Timeout'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/TooLarge'
        '415':
          $ref: '#/components/responses/Unsupported'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - predict
      - {}
  /v1/models/{ref}/notes:
    put:
      tags:
      - models
      summary: Replace a version's notes and tags
      description: A field that is left out is cleared. The version's job keeps those that it was sent with.
      operationId: set_notes
      parameters:
      - name: ref
        in: path
        description: '`name` for the alias `default`, or `name@3`, `name@latest` or `name@alias`.'
        required: true
        schema:
          type: string
        example: price
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NotesRequest'
        required: true
      responses:
        '200':
          description: The notes and tags as they now stand.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/VersionNotes'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '406':
          $ref: '#/components/responses/NotAcceptable'
        '408':
          $ref: '#/components/responses/Timeout'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/TooLarge'
        '415':
          $ref: '#/components/responses/Unsupported'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - train
      - {}
  /v1/models/{ref}/plots:
    get:
      tags:
      - plots
      summary: List a model's plots
      operationId: list_model_plots
      parameters:
      - name: ref
        in: path
        description: '`name` for the alias `default`, or `name@3`, `name@latest` or `name@alias`.'
        required: true
        schema:
          type: string
        example: price
      responses:
        '200':
          description: Those that apply to this model.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Plots'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - train
      - {}
  /v1/models/{ref}/plots/{file}:
    get:
      tags:
      - plots
      summary: Get a model's plot
      description: Plots show training rows, so a `predict` key cannot read them.
      operationId: get_model_plot
      parameters:
      - name: ref
        in: path
        description: '`name` for the alias `default`, or `name@3`, `name@latest` or `name@alias`.'
        required: true
        schema:
          type: string
        example: price
      - name: file
        in: path
        description: A plot's name, and then `.svg` for the picture or `.json` for its numbers.
        required: true
        schema:
          type: string
        example: cost.svg
      - name: width
        in: query
        description: The picture's width in pixels; 640 by default. Its text is the same size at any width.
        required: false
        schema:
          type: integer
          format: int32
          maximum: 2000
          minimum: 280
      - name: column
        in: query
        description: The column that the plot `effect` or `input` shows; by default the most important or most changed.
        required: false
        schema:
          type: string
      - name: series
        in: query
        description: |-
          A series' values, repeated in the order of the series columns. Fewer values pick every
          series that starts with them.
        required: false
        schema:
          type: array
          items:
            type: string
      responses:
        '200':
          description: The picture, or its numbers.
          content:
            image/svg+xml:
              schema:
                type: string
            application/json:
              schema:
                $ref: '#/components/schemas/Figure'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - train
      - {}
  /v1/models/{ref}/predict:
    post:
      tags:
      - models
      summary: Predict
      description: |-
        The body is one JSON object, an array of them, or any file that can be uploaded: raw under any
        `Content-Type`, or in a multipart form. It is read with the model's column types. Columns match
        by name; extra ones are ignored; `null` or an empty cell is a missing value. A file is scored
        whole before the answer begins, so an answer is complete.
      operationId: predict
      parameters:
      - name: ref
        in: path
        description: '`name` for the alias `default`, or `name@3`, `name@latest` or `name@alias`.'
        required: true
        schema:
          type: string
        example: price
      - name: intervals
        in: query
        description: Adds a regression's prediction intervals at this level, such as 0.95.
        required: false
        schema:
          type: number
          format: double
      - name: explain
        in: query
        description: |-
          Adds each column's contribution to the prediction, or to a class's log-odds. For an
          anomaly, it also says in words why the row is strange.
        required: false
        schema:
          type: boolean
      - name: threshold
        in: query
        description: The probability from which the positive one of two classes is predicted.
        required: false
        schema:
          type: number
          format: double
      - name: top
        in: query
        description: Keeps only this many of the likeliest classes in `probabilities`.
        required: false
        schema:
          type: integer
          minimum: 1
      - name: keep_columns
        in: query
        description: With `false`, an answer in CSV, Parquet or Arrow does not repeat the input's columns.
        required: false
        schema:
          type: boolean
      - name: monitor
        in: query
        description: With `false`, the request is left out of the model's monitoring, as a test or a probe should be.
        required: false
        schema:
          type: boolean
      - name: dataset
        in: query
        description: A stored dataset to score in place of the body. It needs the scope `train`.
        required: false
        schema:
          type: string
      - name: format
        in: query
        required: false
        schema:
          type: string
          enum:
          - csv
          - json
          - parquet
          - arrow
          - xlsx
          - xls
          - ods
          - mat
          - octave
          - wav
      - name: delimiter
        in: query
        description: 'Also by name: `comma`, `semicolon`, `tab`, `pipe`, `spaces`.'
        required: false
        schema:
          type: string
          enum:
          - ','
          - ;
          - \t
          - '|'
          - ' '
          - none
      - name: quoting
        in: query
        required: false
        schema:
          type: string
          description: How a quote is written inside a quoted cell.
          enum:
          - double
          - backslash
          - none
      - name: decimal
        in: query
        required: false
        schema:
          type: string
          description: The decimal mark.
          enum:
          - .
          - ','
      - name: header
        in: query
        description: Whether the table's first row names its columns.
        required: false
        schema:
          type: boolean
      - name: header_rows
        in: query
        description: How many rows the header has. They are joined into names, or skipped where they only describe.
        required: false
        schema:
          type: integer
          minimum: 0
      - name: skip_rows
        in: query
        description: How many rows, empty ones included, stand above the table.
        required: false
        schema:
          type: integer
          minimum: 0
      - name: units_row
        in: query
        description: Whether the row below the header holds units, and is left out.
        required: false
        schema:
          type: boolean
      - name: totals_row
        in: query
        description: |-
          Whether rows of totals are left out: those that add up, or else the last row. `false` also
          keeps notes below the table.
        required: false
        schema:
          type: boolean
      - name: encoding
        in: query
        description: A WHATWG label, such as `windows-1252`, `gbk` or `utf-16le`.
        required: false
        schema:
          type: string
      - name: date_order
        in: query
        required: false
        schema:
          type: string
          description: The order of day, month and year in a date such as 01/02/03.
          enum:
          - dmy
          - mdy
          - ymd
      - name: timezone
        in: query
        description: |-
          The clock of times that name none, such as `Europe/Berlin`. Times in UTC or with an offset
          are converted to it.
        required: false
        schema:
          type: string
      - name: missing
        in: query
        description: 'Further values that stand for a gap, separated by commas or as a JSON list: `-200,unknown`.'
        required: false
        schema:
          type: string
      - name: types
        in: query
        description: 'Types for columns, in place of the guesses: `zip:category,notes:text`.'
        required: false
        schema:
          type: string
      - name: columns
        in: query
        description: |-
          Options for single columns, as a JSON object in the form of `read_as.columns`:
          `{"pdays": {"missing": ["-1"]}, "price": {"decimal": "comma"}}`.
        required: false
        schema:
          type: string
      - name: sheet
        in: query
        description: A workbook's sheet, by name, or by its number from 1 among those that are not hidden.
        required: false
        schema:
          type: string
      - name: variables
        in: query
        description: 'A MATLAB file''s variables: `X,y`, or `X:Xval,y:yval` to rename.'
        required: false
        schema:
          type: string
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Rows'
            example:
              size: 1650
              bedrooms: 3
          application/vnd.apache.parquet:
            schema:
              $ref: '#/components/schemas/Bytes'
          text/csv:
            schema:
              type: string
            example: |
              size,bedrooms
              1650,3
        required: true
      responses:
        '200':
          description: JSON, unless `Accept` asks for CSV, Parquet or Arrow (the input's columns and then the answers) or for WAV (the components of `ica` or `pca`).
          headers:
            Fitd-Model:
              schema:
                type: string
              description: 'With all but JSON: `name@version`, percent-encoded.'
            Fitd-Warnings:
              schema:
                type: string
              description: 'With all but JSON: the first warnings, if any, as a JSON array.'
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PredictionReply'
            text/csv:
              schema:
                type: string
            application/vnd.apache.parquet:
              schema:
                $ref: '#/components/schemas/Bytes'
            application/vnd.apache.arrow.file:
              schema:
                $ref: '#/components/schemas/Bytes'
            application/vnd.apache.arrow.stream:
              schema:
                $ref: '#/components/schemas/Bytes'
            audio/wav:
              schema:
                $ref: '#/components/schemas/Bytes'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '406':
          $ref: '#/components/responses/NotAcceptable'
        '408':
          $ref: '#/components/responses/Timeout'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/TooLarge'
        '415':
          $ref: '#/components/responses/Unsupported'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - predict
      - {}
  /v1/models/{ref}/recommend:
    get:
      tags:
      - models
      summary: Recommend items
      description: |-
        For a model of the task `recommend`. The list is for a `user`, for a basket of items, or for a
        user who has just added those items. It leaves out what they already have. With neither, or with
        only ids that training lacked, it has the most popular items.
      operationId: recommend
      parameters:
      - name: ref
        in: path
        description: '`name` for the alias `default`, or `name@3`, `name@latest` or `name@alias`.'
        required: true
        schema:
          type: string
        example: price
      - name: user
        in: query
        description: The user's id, as it stood in the data.
        required: false
        schema:
          type: string
      - name: n
        in: query
        description: How many items; 10 by default.
        required: false
        schema:
          type: integer
          maximum: 10000
          minimum: 1
      - name: item
        in: query
        description: An item of the basket. Repeat it for each, the oldest first. One alone gives its neighbours.
        required: false
        schema:
          type: array
          items:
            type: string
      responses:
        '200':
          description: The items.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Recommendations'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - predict
      - {}
  /v1/models/{ref}:explain:
    post:
      tags:
      - kserve
      summary: Explain as KServe's V1 protocol does
      operationId: explain_instances
      parameters:
      - name: ref
        in: path
        description: '`name` for the alias `default`, or `name@3`, `name@latest` or `name@alias`.'
        required: true
        schema:
          type: string
        example: price
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Instances'
        required: true
      responses:
        '200':
          description: The predictions and their explanations.
          headers:
            Fitd-Model:
              schema:
                type: string
              description: '`name@version`, percent-encoded.'
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InvocationReply'
        4XX:
          description: The request is refused.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
        5XX:
          description: The server cannot answer.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
      security:
      - key:
        - predict
      - {}
  /v1/models/{ref}:predict:
    post:
      tags:
      - kserve
      summary: Predict as KServe's V1 protocol does
      operationId: predict_instances
      parameters:
      - name: ref
        in: path
        description: '`name` for the alias `default`, or `name@3`, `name@latest` or `name@alias`.'
        required: true
        schema:
          type: string
        example: price
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Instances'
        required: true
      responses:
        '200':
          description: The predictions.
          headers:
            Fitd-Model:
              schema:
                type: string
              description: '`name@version`, percent-encoded.'
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InvocationReply'
        4XX:
          description: The request is refused.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
        5XX:
          description: The server cannot answer.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
      security:
      - key:
        - predict
      - {}
  /v1/projects:
    get:
      tags:
      - projects
      summary: List projects
      operationId: list_projects
      parameters:
      - name: limit
        in: query
        description: The most items to return. A page of very large items has fewer.
        required: false
        schema:
          type: integer
          format: int32
          default: 100
          maximum: 1000
          minimum: 1
      - name: cursor
        in: query
        description: The `next_cursor` of the page before.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: Newest first. A key that has a project sees only that.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Project'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - train
      - {}
    post:
      tags:
      - projects
      summary: Create a project
      description: It needs an `admin` key that has no project.
      operationId: create_project
      parameters:
      - name: Idempotency-Key
        in: header
        description: |-
          Any text of your choice. For a day, repeating the request with it returns what the first
          one created.
        required: false
        schema:
          type:
          - string
          - 'null'
          maxLength: 255
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ProjectRequest'
        required: true
      responses:
        '201':
          description: The project, which is empty.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Project'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '406':
          $ref: '#/components/responses/NotAcceptable'
        '408':
          $ref: '#/components/responses/Timeout'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/TooLarge'
        '415':
          $ref: '#/components/responses/Unsupported'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - admin
      - {}
  /v1/projects/{name}:
    delete:
      tags:
      - projects
      summary: Delete an empty project
      description: It needs an `admin` key that has no project. The project's finished jobs go with it.
      operationId: delete_project
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
        example: marketing
      responses:
        '204':
          description: Deleted.
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - admin
      - {}
  /v1/schedules:
    get:
      tags:
      - schedules
      summary: List schedules
      operationId: list_schedules
      parameters:
      - name: limit
        in: query
        description: The most items to return. A page of very large items has fewer.
        required: false
        schema:
          type: integer
          format: int32
          default: 100
          maximum: 1000
          minimum: 1
      - name: cursor
        in: query
        description: The `next_cursor` of the page before.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: Newest first.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Schedule'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - train
      - {}
    post:
      tags:
      - schedules
      summary: Create a schedule
      description: A schedule that promotes or prunes needs the scope `admin`, also to be changed, run or deleted.
      operationId: create_schedule
      parameters:
      - name: Idempotency-Key
        in: header
        description: |-
          Any text of your choice. For a day, repeating the request with it returns what the first
          one created.
        required: false
        schema:
          type:
          - string
          - 'null'
          maxLength: 255
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Schedule'
        required: true
      responses:
        '201':
          description: The schedule.
          headers:
            Location:
              schema:
                type: string
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Schedule'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '406':
          $ref: '#/components/responses/NotAcceptable'
        '408':
          $ref: '#/components/responses/Timeout'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/TooLarge'
        '415':
          $ref: '#/components/responses/Unsupported'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - train
      - {}
  /v1/schedules/{name}:
    get:
      tags:
      - schedules
      summary: Get a schedule
      operationId: get_schedule
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
        example: weekly-price
      responses:
        '200':
          description: The schedule, with its next tick and its last run.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Schedule'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - train
      - {}
    put:
      tags:
      - schedules
      summary: Replace a schedule
      description: |-
        The body is the whole schedule, and may leave out `name`. The history stays, and a run that is
        under way ends as it began.
      operationId: replace_schedule
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
        example: weekly-price
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Schedule'
        required: true
      responses:
        '200':
          description: The schedule.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Schedule'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '406':
          $ref: '#/components/responses/NotAcceptable'
        '408':
          $ref: '#/components/responses/Timeout'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/TooLarge'
        '415':
          $ref: '#/components/responses/Unsupported'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - train
      - {}
    delete:
      tags:
      - schedules
      summary: Delete a schedule
      description: Its history goes too, and the job of a run under way is cancelled. What it has made stays.
      operationId: delete_schedule
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
        example: weekly-price
      responses:
        '204':
          description: Deleted.
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - train
      - {}
  /v1/schedules/{name}/pause:
    post:
      tags:
      - schedules
      summary: Pause a schedule
      description: A run that is under way carries on.
      operationId: pause_schedule
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
        example: weekly-price
      responses:
        '200':
          description: The schedule.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Schedule'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - train
      - {}
  /v1/schedules/{name}/resume:
    post:
      tags:
      - schedules
      summary: Resume a schedule
      description: It next runs at its next tick. Those that fell in the pause are not made up for.
      operationId: resume_schedule
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
        example: weekly-price
      responses:
        '200':
          description: The schedule.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Schedule'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - train
      - {}
  /v1/schedules/{name}/run:
    post:
      tags:
      - schedules
      summary: Run a schedule now
      description: This works on a paused schedule too. It is a conflict while another run is under way.
      operationId: run_schedule
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
        example: weekly-price
      - name: wait
        in: query
        description: Answers as soon as the job ends, or after this many seconds with the job as it then is.
        required: false
        schema:
          type: number
          format: double
          maximum: 86400
          minimum: 0
        example: 60
      - name: Idempotency-Key
        in: header
        description: |-
          Any text of your choice. For a day, repeating the request with it returns what the first
          one created.
        required: false
        schema:
          type:
          - string
          - 'null'
          maxLength: 255
      responses:
        '202':
          description: The run. Its `status` says whether it has ended, and how.
          headers:
            Location:
              schema:
                type: string
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Run'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - train
      - {}
  /v1/schedules/{name}/runs:
    get:
      tags:
      - schedules
      summary: List a schedule's runs
      operationId: list_runs
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
        example: weekly-price
      - name: limit
        in: query
        description: The most items to return. A page of very large items has fewer.
        required: false
        schema:
          type: integer
          format: int32
          default: 100
          maximum: 1000
          minimum: 1
      - name: cursor
        in: query
        description: The `next_cursor` of the page before.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: The latest thousand, newest first.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Run'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - train
      - {}
  /v1/schedules/{name}/runs/{id}:
    get:
      tags:
      - schedules
      summary: Get a run, or wait for it
      operationId: get_run
      parameters:
      - name: name
        in: path
        required: true
        schema:
          type: string
        example: weekly-price
      - name: id
        in: path
        required: true
        schema:
          type: string
        example: run_0663a1f0c4d2e8b71f09a3c5
      - name: wait
        in: query
        description: Answers as soon as the job ends, or after this many seconds with the job as it then is.
        required: false
        schema:
          type: number
          format: double
          maximum: 86400
          minimum: 0
        example: 60
      responses:
        '200':
          description: The run.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Run'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - train
      - {}
  /v1/sources:
    get:
      tags:
      - datasets
      summary: List sources
      description: The operator names them with `fitd serve --source`. Their addresses are never shown.
      operationId: list_sources
      parameters:
      - name: limit
        in: query
        description: The most items to return. A page of very large items has fewer.
        required: false
        schema:
          type: integer
          format: int32
          default: 100
          maximum: 1000
          minimum: 1
      - name: cursor
        in: query
        description: The `next_cursor` of the page before.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: By name.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Source'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - train
      - {}
  /v1/webhooks:
    get:
      tags:
      - webhooks
      summary: List webhooks
      operationId: list_webhooks
      parameters:
      - name: limit
        in: query
        description: The most items to return. A page of very large items has fewer.
        required: false
        schema:
          type: integer
          format: int32
          default: 100
          maximum: 1000
          minimum: 1
      - name: cursor
        in: query
        description: The `next_cursor` of the page before.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: Newest first, without their secrets.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Webhook'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - admin
      - {}
    post:
      tags:
      - webhooks
      summary: Create a webhook
      description: |-
        Each event is posted to the URL as `{type, timestamp, project, data}`, signed as Standard
        Webhooks describes, and sent again for three days until it gets a 2xx answer.
      operationId: create_webhook
      parameters:
      - name: Idempotency-Key
        in: header
        description: |-
          Any text of your choice. For a day, repeating the request with it returns what the first
          one created.
        required: false
        schema:
          type:
          - string
          - 'null'
          maxLength: 255
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/WebhookRequest'
        required: true
      responses:
        '201':
          description: The webhook, with its secret this once.
          headers:
            Location:
              schema:
                type: string
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Webhook'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '406':
          $ref: '#/components/responses/NotAcceptable'
        '408':
          $ref: '#/components/responses/Timeout'
        '409':
          $ref: '#/components/responses/Conflict'
        '413':
          $ref: '#/components/responses/TooLarge'
        '415':
          $ref: '#/components/responses/Unsupported'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - admin
      - {}
  /v1/webhooks/{id}:
    get:
      tags:
      - webhooks
      summary: Get a webhook
      operationId: get_webhook
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
        example: webhook_0663a1f0c4d2e8b71f09a3c5
      responses:
        '200':
          description: Without its secret.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Webhook'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - admin
      - {}
    delete:
      tags:
      - webhooks
      summary: Delete a webhook
      operationId: delete_webhook
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
        example: webhook_0663a1f0c4d2e8b71f09a3c5
      responses:
        '204':
          description: Deleted, with the messages that were still to be sent.
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - admin
      - {}
  /v1/webhooks/{id}/deliveries:
    get:
      tags:
      - webhooks
      summary: List a webhook's messages
      operationId: list_deliveries
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
        example: webhook_0663a1f0c4d2e8b71f09a3c5
      - name: limit
        in: query
        description: The most items to return. A page of very large items has fewer.
        required: false
        schema:
          type: integer
          format: int32
          default: 100
          maximum: 1000
          minimum: 1
      - name: cursor
        in: query
        description: The `next_cursor` of the page before.
        required: false
        schema:
          type: string
      responses:
        '200':
          description: Those of the last 30 days, newest first.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Page_Delivery'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - admin
      - {}
  /v1/webhooks/{id}/pause:
    post:
      tags:
      - webhooks
      summary: Pause a webhook
      description: Messages that are pending wait, and new events pass it by.
      operationId: pause_webhook
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
        example: webhook_0663a1f0c4d2e8b71f09a3c5
      responses:
        '200':
          description: The webhook.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Webhook'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - admin
      - {}
  /v1/webhooks/{id}/resume:
    post:
      tags:
      - webhooks
      summary: Resume a webhook
      operationId: resume_webhook
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
        example: webhook_0663a1f0c4d2e8b71f09a3c5
      responses:
        '200':
          description: The webhook.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Webhook'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - admin
      - {}
  /v1/webhooks/{id}/test:
    post:
      tags:
      - webhooks
      summary: Send a test message
      description: Its `type` is `webhook.test`. The webhook's deliveries show how it fares.
      operationId: test_webhook
      parameters:
      - name: id
        in: path
        required: true
        schema:
          type: string
        example: webhook_0663a1f0c4d2e8b71f09a3c5
      responses:
        '202':
          description: The message, queued.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Delivery'
        '400':
          $ref: '#/components/responses/Malformed'
        '401':
          $ref: '#/components/responses/Unauthorized'
        '403':
          $ref: '#/components/responses/Forbidden'
        '404':
          $ref: '#/components/responses/NotFound'
        '409':
          $ref: '#/components/responses/Conflict'
        '422':
          $ref: '#/components/responses/Invalid'
        '429':
          $ref: '#/components/responses/Overloaded'
        '500':
          $ref: '#/components/responses/Internal'
        '503':
          $ref: '#/components/responses/Unavailable'
        '507':
          $ref: '#/components/responses/StorageFull'
      security:
      - key:
        - admin
      - {}
  /v2:
    get:
      tags:
      - inference
      summary: Describe the server
      operationId: describe_server
      responses:
        '200':
          description: Its name, version and extensions.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ServerMetadata'
        4XX:
          description: The request is refused.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
        5XX:
          description: The server cannot answer.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
  /v2/health/live:
    get:
      tags:
      - inference
      summary: Is the server alive?
      operationId: is_server_live
      responses:
        '200':
          description: It is.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Liveness'
        4XX:
          description: The request is refused.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
        5XX:
          description: The server cannot answer.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
  /v2/health/ready:
    get:
      tags:
      - inference
      summary: Is the server ready?
      operationId: is_server_ready
      responses:
        '200':
          description: It is, by the test of `/readyz`.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Readiness'
        4XX:
          description: The request is refused.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
        5XX:
          description: The server cannot answer.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
  /v2/models/{ref}:
    get:
      tags:
      - inference
      summary: Describe a model's tensors
      operationId: describe_tensors
      parameters:
      - name: ref
        in: path
        description: '`name` for the alias `default`, or `name@3`, `name@latest` or `name@alias`.'
        required: true
        schema:
          type: string
        example: price
      responses:
        '200':
          description: Its inputs and outputs.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ModelMetadata'
        4XX:
          description: The request is refused.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
        5XX:
          description: The server cannot answer.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
      security:
      - key:
        - predict
      - {}
  /v2/models/{ref}/infer:
    post:
      tags:
      - inference
      summary: Predict from tensors
      description: |-
        Tensors may follow the JSON as bytes, in the request and in the answer. The header
        `Inference-Header-Content-Length` then gives the length of the JSON.
      operationId: infer
      parameters:
      - name: ref
        in: path
        description: '`name` for the alias `default`, or `name@3`, `name@latest` or `name@alias`.'
        required: true
        schema:
          type: string
        example: price
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/InferenceRequest'
          application/octet-stream:
            schema:
              $ref: '#/components/schemas/Bytes'
        required: true
      responses:
        '200':
          description: The outputs.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceReply'
            application/octet-stream:
              schema:
                $ref: '#/components/schemas/Bytes'
        4XX:
          description: The request is refused.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
        5XX:
          description: The server cannot answer.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
      security:
      - key:
        - predict
      - {}
  /v2/models/{ref}/ready:
    get:
      tags:
      - inference
      summary: Is a model ready?
      operationId: is_model_ready
      parameters:
      - name: ref
        in: path
        description: '`name` for the alias `default`, or `name@3`, `name@latest` or `name@alias`.'
        required: true
        schema:
          type: string
        example: price
      responses:
        '200':
          description: It is loaded.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Readiness'
        4XX:
          description: The request is refused.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
        5XX:
          description: The server cannot answer.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
      security:
      - key:
        - predict
      - {}
  /v2/models/{ref}/versions/{version}:
    get:
      tags:
      - inference
      summary: Describe a version's tensors
      operationId: describe_version_tensors
      parameters:
      - name: ref
        in: path
        description: The model's name.
        required: true
        schema:
          type: string
        example: price
      - name: version
        in: path
        description: A version's number, `latest` or an alias.
        required: true
        schema:
          type: string
        example: '1'
      responses:
        '200':
          description: Its inputs and outputs.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/ModelMetadata'
        4XX:
          description: The request is refused.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
        5XX:
          description: The server cannot answer.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
      security:
      - key:
        - predict
      - {}
  /v2/models/{ref}/versions/{version}/infer:
    post:
      tags:
      - inference
      summary: Predict from tensors with a given version
      operationId: infer_with_version
      parameters:
      - name: ref
        in: path
        description: The model's name.
        required: true
        schema:
          type: string
        example: price
      - name: version
        in: path
        description: A version's number, `latest` or an alias.
        required: true
        schema:
          type: string
        example: '1'
      requestBody:
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/InferenceRequest'
          application/octet-stream:
            schema:
              $ref: '#/components/schemas/Bytes'
        required: true
      responses:
        '200':
          description: The outputs.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceReply'
            application/octet-stream:
              schema:
                $ref: '#/components/schemas/Bytes'
        4XX:
          description: The request is refused.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
        5XX:
          description: The server cannot answer.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
      security:
      - key:
        - predict
      - {}
  /v2/models/{ref}/versions/{version}/ready:
    get:
      tags:
      - inference
      summary: Is a version ready?
      operationId: is_version_ready
      parameters:
      - name: ref
        in: path
        description: The model's name.
        required: true
        schema:
          type: string
        example: price
      - name: version
        in: path
        description: A version's number, `latest` or an alias.
        required: true
        schema:
          type: string
        example: '1'
      responses:
        '200':
          description: It is loaded.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Readiness'
        4XX:
          description: The request is refused.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
        5XX:
          description: The server cannot answer.
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/InferenceError'
      security:
      - key:
        - predict
      - {}
components:
  schemas:
    Aggregate:
      type: string
      description: How several rows in one period are joined.
      enum:
      - sum
      - mean
      - last
    Alert:
      type: object
      required:
      - kind
      - version
      - since
      - message
      properties:
        kind:
          $ref: '#/components/schemas/AlertKind'
        version:
          type: integer
          format: int64
          minimum: 0
        since:
          $ref: '#/components/schemas/Day'
        message:
          type: string
          description: What was found when it began.
    AlertKind:
      type: string
      enum:
      - drifted
      - degraded
    Algorithm:
      type: string
      enum:
      - auto
      - linear
      - logistic
      - neural_network
      - boosting
      - forest
      - svm
      - kmeans
      - gaussian_mixture
      - ica
      - pca
      - seasonal_naive
      - exponential_smoothing
      - theta
      - multi_seasonal
      - intermittent
      - isolation_forest
      - nearest_neighbours
      - factorisation
      - item_similarity
      - popular
      - blend
    AlgorithmDescription:
      type: object
      required:
      - name
      - title
      - summary
      - tasks
      - parameters
      properties:
        name:
          $ref: '#/components/schemas/Algorithm'
        title:
          type: string
        summary:
          type: string
        tasks:
          type: array
          items:
            $ref: '#/components/schemas/Task'
        parameters:
          type: array
          items:
            $ref: '#/components/schemas/Parameter'
    Algorithms:
      type: object
      required:
      - items
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/AlgorithmDescription'
    Alias:
      type: object
      required:
      - name
      - alias
      - version
      properties:
        name:
          type: string
        alias:
          type: string
        version:
          type: integer
          format: int64
          minimum: 0
    AliasRequest:
      type: object
      required:
      - version
      properties:
        version:
          type: integer
          format: int64
          minimum: 0
      additionalProperties: false
      example:
        version: 1
    Anomalies:
      type: object
      required:
      - model
      - version
      - items
      properties:
        model:
          type: string
        version:
          type: integer
          format: int64
          minimum: 0
        items:
          type: array
          items:
            $ref: '#/components/schemas/StrangeRow'
          description: The strangest first.
    AnomalyReport:
      type: object
      description: It travels with an export, so it names rows and columns but shows no cells.
      required:
      - share
      - share_from
      - threshold
      - flagged
      - reference_rows
      - strangest
      - first_reasons
      properties:
        share:
          type: number
          format: double
          description: The share of the training rows that is to be flagged, and what set it.
        share_from:
          $ref: '#/components/schemas/ShareSource'
        threshold:
          type: number
          format: double
          description: A row is flagged if its score is above this.
        flagged:
          type: integer
          description: The training rows that are flagged. Rows of equal score are flagged all or none.
          minimum: 0
        reference_rows:
          type: integer
          description: The training rows that the model, and so its export, holds whole.
          minimum: 0
        known_cases:
          oneOf:
          - $ref: '#/components/schemas/KnownCases'
          - type: 'null'
        strangest:
          type: array
          items:
            $ref: '#/components/schemas/NamedRow'
          description: The ten strangest training rows.
        first_reasons:
          type: object
          description: For each column, how many of the listed flagged rows have it as their first reason.
          additionalProperties:
            type: integer
            minimum: 0
          propertyNames:
            type: string
    Axis:
      type: object
      required:
      - label
      - scale
      properties:
        label:
          type: string
        scale:
          $ref: '#/components/schemas/AxisScale'
        range:
          type:
          - array
          - 'null'
          items:
            type: number
            format: double
          description: The stretch shown. Without it, the axis fits the layers.
        categories:
          type: array
          items:
            type: string
          description: The names at positions 0, 1, … of a `category` axis, from the left or from the top.
    AxisScale:
      type: string
      enum:
      - linear
      - count
      - log
      - time
      - category
    BacktestWindow:
      type: object
      required:
      - held_back
      - steps
      properties:
        held_back:
          type: integer
          description: How many of each series' last periods were held back, and how many of those were forecast.
          minimum: 0
        steps:
          type: integer
          minimum: 0
    BelowLimit:
      type: string
      description: The number that stands in for `<x`.
      enum:
      - half
      - limit
    Bin:
      type: object
      description: The values from `from` up to `to`. Only the last bin includes its end.
      required:
      - from
      - to
      - count
      properties:
        from:
          type: number
          format: double
        to:
          type: number
          format: double
        count:
          type: integer
          format: int64
          minimum: 0
    BlendMember:
      allOf:
      - $ref: '#/components/schemas/Settings'
      - type: object
        required:
        - weight
        properties:
          weight:
            type: number
            format: double
          fits:
            type:
            - integer
            - 'null'
            description: Where it is the mean of several fits from different random starts, how many.
            minimum: 0
          iterations:
            type:
            - integer
            - 'null'
            minimum: 0
          cost:
            type:
            - number
            - 'null'
            format: double
    Bytes:
      type: string
      format: binary
      description: A file's bytes.
    Change:
      type: object
      required:
      - id
      - action
      - subject
      - project
      - key_id
      - key_name
      - created_at
      properties:
        id:
          type: string
        action:
          type: string
          description: Such as `dataset.created` or `alias.moved`.
        subject:
          type: string
          description: The name or id of what changed.
        project:
          type:
          - string
          - 'null'
          description: '`null` for a change to the projects, or to a key without one.'
        key_id:
          type:
          - string
          - 'null'
          description: |-
            The id of the request's key, or `FITD_ADMIN_KEY`. It is `null` on a server without keys, and
            for what fitd does by itself.
        key_name:
          type:
          - string
          - 'null'
        created_at:
          $ref: '#/components/schemas/Time'
    ClassScores:
      type: object
      required:
      - class
      - rows
      properties:
        class: {}
        rows:
          type: integer
          format: int64
          minimum: 0
        precision:
          type:
          - number
          - 'null'
          format: double
        recall:
          type:
          - number
          - 'null'
          format: double
        f1:
          type:
          - number
          - 'null'
          format: double
        auc:
          type:
          - number
          - 'null'
          format: double
        pr_auc:
          type:
          - number
          - 'null'
          format: double
    ClassWeights:
      oneOf:
      - type: object
        additionalProperties:
          type: number
      - type: string
        enum:
        - balanced
    Cluster:
      type: object
      description: A cluster in the data's units. Its place in the list is its number.
      required:
      - size
      - centre
      properties:
        size:
          type: integer
          format: int64
          minimum: 0
        summary:
          type: string
          description: What sets it apart from the whole table, in one sentence. Format 1 has none.
        centre:
          type: object
          description: 'By column: a number''s mean, or a category''s commonest level, which may hold well under half.'
          additionalProperties: {}
          propertyNames:
            type: string
        shares:
          type: object
          description: By category column, up to eight levels, the commonest in the cluster first.
          additionalProperties:
            type: array
            items:
              $ref: '#/components/schemas/LevelShare'
          propertyNames:
            type: string
        weight:
          type:
          - number
          - 'null'
          format: double
        covariance:
          type:
          - array
          - 'null'
          items:
            type: array
            items:
              type: number
              format: double
          description: Between the numbers of `centre`, in their order.
        top_words:
          type: array
          items:
            type: string
          description: The words that mark its text most.
    Code:
      type: string
      description: What went wrong, for programs to match on.
      enum:
      - malformed_request
      - unauthorized
      - forbidden
      - not_found
      - method_not_allowed
      - not_acceptable
      - timeout
      - conflict
      - cancelled
      - too_large
      - unsupported_format
      - invalid_field
      - unreadable_file
      - unknown_column
      - invalid_value
      - unsuitable_data
      - diverged
      - memory_limit
      - import_failed
      - overloaded
      - internal
      - damaged
      - unavailable
      - storage_full
    Coefficient:
      type: object
      description: A linear model's coefficient, in the data's units.
      required:
      - term
      - estimate
      - scaled
      properties:
        term:
          type: string
        reference:
          type:
          - string
          - 'null'
          description: 'For a level: the one that it is measured from, such as `Contract=Month-to-month`.'
        class: {}
        estimate:
          type: number
          format: double
        std_error:
          type:
          - number
          - 'null'
          format: double
        p_value:
          type:
          - number
          - 'null'
          format: double
        ci_low:
          type:
          - number
          - 'null'
          format: double
          description: The 95% confidence interval.
        ci_high:
          type:
          - number
          - 'null'
          format: double
        scaled:
          $ref: '#/components/schemas/Scaled'
    ColumnOptions:
      type: object
      description: How one column is to be read, or how it was. What is left out is guessed, or does not apply.
      properties:
        type:
          oneOf:
          - $ref: '#/components/schemas/ColumnType'
          - type: 'null'
          default: null
        decimal:
          oneOf:
          - $ref: '#/components/schemas/Decimal'
          - type: 'null'
          default: null
        date_order:
          oneOf:
          - $ref: '#/components/schemas/DateOrder'
          - type: 'null'
          default: null
        past:
          type:
          - boolean
          - 'null'
          description: |-
            Whether a two-digit year that would be over a year ahead is one of the century before. By
            default, whether the column is named like a date of birth.
          default: null
        missing:
          type:
          - array
          - 'null'
          items:
            type: string
          description: The values that stand for a gap, in place of the whole file's.
          default: null
        timezone:
          type:
          - string
          - 'null'
          description: The clock that the column's times are on.
          default: null
          example: Europe/Berlin
        time_of_day:
          type: boolean
          description: Whether the column has times of day, and not only dates. It is shown, and not obeyed.
          default: false
        offsets:
          type: array
          items:
            type: string
          description: The offsets that followed times which were taken as written. It is shown, and not obeyed.
          default: []
        duration:
          oneOf:
          - $ref: '#/components/schemas/DurationForm'
            description: Set if the column holds durations or times of day, which are read as seconds.
          - type: 'null'
          default: null
        magnitudes:
          type:
          - boolean
          - 'null'
          description: Whether `K`, `M` and `B` after a number are thousands, millions and billions.
          default: null
        flags:
          type:
          - boolean
          - 'null'
          description: Whether a flag or a footnote after a number, as in `70.1 b`, is left out.
          default: null
        limits:
          oneOf:
          - $ref: '#/components/schemas/BelowLimit'
            description: Set if the column holds limits, such as `<0.5` and `>100`.
          - type: 'null'
          default: null
        unmarked:
          oneOf:
          - $ref: '#/components/schemas/Unmarked'
            description: Set if amounts are marked `CR` or `DR`.
          - type: 'null'
          default: null
        index:
          type:
          - boolean
          - 'null'
          description: Whether the column is the saved index of a data frame, which models leave out.
          default: null
      additionalProperties: false
    ColumnType:
      type: string
      enum:
      - number
      - category
      - text
      - datetime
    Component:
      type: object
      description: A component of PCA or ICA.
      required:
      - explained_variance_ratio
      - loadings
      properties:
        explained_variance_ratio:
          type: number
          format: double
          description: Its share of the scaled features' variance.
        loadings:
          type: object
          description: The weight of each scaled feature in it.
          additionalProperties:
            type: number
            format: double
          propertyNames:
            type: string
    Costs:
      type: object
      description: What a two-class model's mistakes cost, in any one unit.
      required:
      - false_positive
      - false_negative
      properties:
        false_positive:
          type: number
          format: double
          description: For predicting the positive class of a row that is not of it.
        false_negative:
          type: number
          format: double
          description: For missing a row of the positive class.
      additionalProperties: false
    CurrentKey:
      type: object
      required:
      - open
      - scope
      properties:
        open:
          type: boolean
          description: Whether the server takes requests without a key.
        scope:
          oneOf:
          - $ref: '#/components/schemas/Scope'
            description: What this request may do; `null` if nothing.
          - type: 'null'
        id:
          type:
          - string
          - 'null'
          description: The id of the request's key, if it is a stored one.
        name:
          type:
          - string
          - 'null'
          description: The name of that key.
        project:
          type:
          - string
          - 'null'
          description: The project that the key belongs to, if it belongs to one.
        models:
          type:
          - array
          - 'null'
          items:
            type: string
          description: The only models that it may call, if it is narrowed.
    Dataset:
      allOf:
      - $ref: '#/components/schemas/Description'
      - type: object
        required:
        - id
        - name
        - created_at
        properties:
          id:
            type: string
          name:
            type: string
          created_at:
            $ref: '#/components/schemas/Time'
      description: An uploaded table. It never changes.
    Datatype:
      type: string
      description: The type of a tensor's elements.
      enum:
      - BOOL
      - UINT8
      - UINT16
      - UINT32
      - UINT64
      - INT8
      - INT16
      - INT32
      - INT64
      - BF16
      - FP16
      - FP32
      - FP64
      - BYTES
    DateOrder:
      type: string
      description: The order of day, month and year in a date such as 01/02/03.
      enum:
      - dmy
      - mdy
      - ymd
    Day:
      type: string
      format: date
      description: A date in UTC.
      examples:
      - 2027-01-01
    Decimal:
      type: string
      description: The decimal mark.
      enum:
      - .
      - ','
    Delimiter:
      type: string
      enum:
      - ','
      - ;
      - \t
      - '|'
      - ' '
      - none
    Delivery:
      type: object
      description: One message to one webhook.
      required:
      - id
      - status
      - attempts
      - last_error
      - next_attempt_at
      - payload
      - created_at
      properties:
        id:
          type: string
          description: The header `webhook-id`, which is the same in every attempt.
        status:
          $ref: '#/components/schemas/DeliveryStatus'
        attempts:
          type: integer
          format: int64
          minimum: 0
        last_error:
          type:
          - string
          - 'null'
          description: Why the latest attempt failed.
        next_attempt_at:
          oneOf:
          - $ref: '#/components/schemas/Time'
          - type: 'null'
        payload:
          type: object
          description: The body that is sent.
          additionalProperties: {}
          propertyNames:
            type: string
        created_at:
          $ref: '#/components/schemas/Time'
    DeliveryStatus:
      type: string
      enum:
      - pending
      - delivered
      - failed
    Description:
      type: object
      description: A dataset without its cells.
      required:
      - rows
      - columns
      - read_as
      - warnings
      properties:
        rows:
          type: integer
          format: int64
          minimum: 0
        columns:
          type: array
          items:
            $ref: '#/components/schemas/Profile'
        read_as:
          $ref: '#/components/schemas/ReadAs'
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Warning'
    Direction:
      type: string
      description: Which way predictions go as a number grows. They may also stay level.
      enum:
      - up
      - down
    Drift:
      type: object
      required:
      - column
      - psi
      - drifted
      properties:
        column:
          type: string
        psi:
          type: number
          format: double
          description: The population stability index over deciles or levels, and gaps. Text is compared by length.
        drifted:
          type: boolean
          description: Whether the change is both notable and beyond chance for this many rows.
    DurationForm:
      type: string
      description: What the two parts of a cell such as `12:30` are.
      enum:
      - h:mm
      - m:ss
    Effect:
      type: object
      description: How the prediction depends on one column.
      required:
      - column
      - summary
      - points
      properties:
        column:
          type: string
        summary:
          type: string
          description: One sentence.
        class:
          description: |-
            The class whose probability `prediction` is: the positive one of two, or else the one that
            the column moves most.
        points:
          type: array
          items:
            $ref: '#/components/schemas/EffectPoint'
          description: Numbers and dates ascend. Levels and words go from the highest prediction to the lowest.
    EffectPoint:
      type: object
      required:
      - value
      - prediction
      - share
      properties:
        value:
          description: A number, a date, a level (`null` for a gap) or a word.
        prediction:
          type: number
          format: double
          description: The mean prediction when every row has this value.
        share:
          type: number
          format: double
          description: The share of the training rows that are near this number, or have this level or word.
    Effects:
      type: object
      required:
      - items
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Effect'
          description: The most important first, and at most 200.
    Effort:
      type: string
      enum:
      - quick
      - normal
      - best
    EvaluationReply:
      type: object
      description: Without the target, there is no `verdict`, `metrics` or `baseline`.
      required:
      - model
      - version
      - drift
      - warnings
      properties:
        model:
          type: string
        version:
          type: integer
          format: int64
          minimum: 0
        verdict:
          oneOf:
          - $ref: '#/components/schemas/Verdict'
          - type: 'null'
        metrics:
          oneOf:
          - $ref: '#/components/schemas/Scores'
          - type: 'null'
        baseline:
          oneOf:
          - $ref: '#/components/schemas/Scores'
            description: The scores of a model that ignores the features, on the same rows.
          - type: 'null'
        drift:
          type: array
          items:
            $ref: '#/components/schemas/Drift'
          description: Every input, those that drifted first and the largest change first.
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Warning'
    EventType:
      type: string
      enum:
      - job.succeeded
      - job.failed
      - alias.moved
      - model.drifted
      - model.degraded
      - schedule.failed
    Explanation:
      type: object
      description: |-
        `base` and the contributions add up to the prediction, to the log-odds of `class`, or to an
        anomaly's score.
      required:
      - base
      - contributions
      properties:
        class:
          description: The positive one of two classes, or else the predicted one.
        base:
          type: number
          format: double
        contributions:
          type: object
          additionalProperties:
            type: number
            format: double
          propertyNames:
            type: string
        words:
          type:
          - object
          - 'null'
          description: |-
            By text column, up to ten words, the strongest first: how far the prediction or the log-odds
            would fall without each.
          additionalProperties:
            type: object
            additionalProperties:
              type: number
              format: double
            propertyNames:
              type: string
          propertyNames:
            type: string
        reasons:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/Reason'
          description: 'For anomalies: up to three columns that make a flagged row strange, the strongest first.'
    Factor:
      type: object
      description: |-
        What a level multiplies the rate by, or what each unit of a number does. `(base)` is the rate at
        the reference levels, with every number 0.
      required:
      - term
      - reference
      properties:
        term:
          type: string
        factor:
          type:
          - number
          - 'null'
          format: double
          description: '`null` if it is too large for a number.'
        ci_low:
          type:
          - number
          - 'null'
          format: double
          description: The 95% confidence interval.
        ci_high:
          type:
          - number
          - 'null'
          format: double
        reference:
          type: boolean
          description: Whether this is the level that its column's others are measured from.
    Figure:
      type: object
      description: Everything that a plot shows. The SVG is drawn from this alone.
      required:
      - title
      - caption
      - x
      - y
      - layers
      properties:
        title:
          type: string
        caption:
          type: string
          description: How to read the plot, and which rows it shows.
        x:
          $ref: '#/components/schemas/Axis'
        y:
          $ref: '#/components/schemas/Axis'
        layers:
          type: array
          items:
            $ref: '#/components/schemas/Layer'
          description: From back to front.
    FileForm:
      type: object
      description: One file, or several WAV files.
      required:
      - file
      properties:
        file:
          type: string
          format: binary
    Fill:
      type: string
      description: 'What a period without rows is: 0, or unknown.'
      enum:
      - zero
      - gap
    Finding:
      type: object
      description: Something to know about the model, in plain words, with what to do next.
      required:
      - code
      - message
      properties:
        code:
          type: string
        message:
          type: string
        column:
          type:
          - string
          - 'null'
        rows:
          type: array
          items:
            type: integer
            format: int64
            minimum: 0
          description: The rows that it is about, counted from 1.
        exclude:
          type: array
          items:
            type: string
          description: The columns to leave out of the next request.
        score_without:
          oneOf:
          - $ref: '#/components/schemas/Scores'
            description: The validation scores without those columns.
          - type: 'null'
    Forecast:
      type: object
      required:
      - series
      - time
      - prediction
      properties:
        series:
          type: object
          description: Its values in the series columns; empty where the model has one series.
          additionalProperties: {}
          propertyNames:
            type: string
        time:
          description: A date, a date and time, or the number of a column that counts.
        prediction:
          type: number
          format: double
        interval:
          type:
          - array
          - 'null'
          items:
            type: number
            format: double
          description: '`[low, high]`'
    ForecastReport:
      type: object
      description: What a forecast took its rows to be, and how it did in the backtests.
      required:
      - summary
      - time
      - series
      - step
      - seasons
      - has_stated_seasons
      - horizon
      - known_ahead
      - has_closed_times
      - series_count
      - ended_count
      - first
      - last
      - backtests
      - by_step
      - by_series
      - unusual
      properties:
        summary:
          type: string
          description: The settings in one sentence.
        time:
          type: string
        series:
          type: array
          items:
            type: string
          description: The columns that tell the series apart.
        step:
          type: string
          description: Such as `month`, `business_day` or `15 minutes`.
        seasons:
          type: array
          items:
            type: number
            format: double
          description: Their lengths in periods.
        has_stated_seasons:
          type: boolean
          description: Whether the request gave them.
        horizon:
          type: integer
          minimum: 0
        known_ahead:
          type: array
          items:
            type: string
        aggregate:
          oneOf:
          - $ref: '#/components/schemas/Aggregate'
            description: '`null` where no period had several rows.'
          - type: 'null'
        fill:
          oneOf:
          - $ref: '#/components/schemas/Fill'
            description: '`null` where no period was without rows.'
          - type: 'null'
        has_closed_times:
          type: boolean
          description: Whether some weekdays or hours never had rows, and so are no periods.
        series_count:
          type: integer
          description: The series that are forecast, and those that are not because they have ended.
          minimum: 0
        ended_count:
          type: integer
          minimum: 0
        first:
          description: The first and the last period of the history.
        last: {}
        backtests:
          type: array
          items:
            $ref: '#/components/schemas/BacktestWindow'
          description: The latest first.
        by_step:
          type: array
          items:
            $ref: '#/components/schemas/StepScores'
        by_series:
          type: array
          items:
            $ref: '#/components/schemas/SeriesScores'
          description: The largest series first, and at most 5,000.
        unusual:
          type: array
          items:
            $ref: '#/components/schemas/UnusualPeriod'
          description: Backtested periods that were far from their forecast, the furthest first.
    Forecasts:
      type: object
      required:
      - model
      - version
      - forecasts
      properties:
        model:
          type: string
        version:
          type: integer
          format: int64
          minimum: 0
        forecasts:
          type: array
          items:
            $ref: '#/components/schemas/Forecast'
          description: By series, and then by time.
        warnings:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/Warning'
    Format:
      type: string
      enum:
      - csv
      - json
      - parquet
      - arrow
      - xlsx
      - xls
      - ods
      - mat
      - octave
      - wav
    Grid:
      type: object
      description: 'A function sampled at evenly spaced points: `z[j][i]` is its value at `x[i]`, `y[j]`.'
      required:
      - x
      - y
      - z
      properties:
        x:
          type: array
          items:
            type: number
            format: double
        y:
          type: array
          items:
            type: number
            format: double
        z:
          type: array
          items:
            type: array
            items:
              type: number
              format: double
    Health:
      type: object
      required:
      - status
      - version
      properties:
        status:
          type: string
        version:
          type: string
      example:
        status: ok
        version: 0.1.0
    HeldOutInteractions:
      type: string
      description: Which interactions were held out.
      enum:
      - random
      - latest
      - latest_of_each_user
      - dataset
    Histogram:
      type: object
      required:
      - column
      - bins
      properties:
        column:
          type: string
        bins:
          type: array
          items:
            $ref: '#/components/schemas/HistogramBin'
    HistogramBin:
      type: object
      required:
      - label
      - rows
      - share
      - training_share
      properties:
        label:
          type: string
          description: A level, or where the bin ends.
        rows:
          type: integer
          format: int64
          description: Live rows, and their share of all.
          minimum: 0
        share:
          type: number
          format: double
        training_share:
          type:
          - number
          - 'null'
          format: double
          description: '`null` where training''s predictions are not known, as for an imported regression.'
    Histograms:
      type: object
      required:
      - prediction
      - inputs
      properties:
        prediction:
          oneOf:
          - $ref: '#/components/schemas/Histogram'
            description: '`null` for a model whose prediction is not one value.'
          - type: 'null'
        inputs:
          type: array
          items:
            $ref: '#/components/schemas/Histogram'
          description: In the order of `drift`, for its first 100 columns.
    History:
      type: object
      required:
      - points
      properties:
        points:
          type: array
          items:
            $ref: '#/components/schemas/Point'
          description: Iteration 0 is the starting cost. Long runs are thinned; the first and the last stay.
      example:
        points:
        - iteration: 0
          cost: 32.07
        - iteration: 1
          cost: 6.74
    Ids:
      type: string
      enum:
      - new
      - known
    ImportRequest:
      type: object
      description: |-
        Where a table is to be fetched: at a `url`, from a `source` by `query` or `path`, or among a
        `model`'s kept rows.
      properties:
        url:
          type:
          - string
          - 'null'
          description: An `http` or `https` URL on a public address, or on a host that the operator allows.
        source:
          type:
          - string
          - 'null'
          description: One of the names that `GET /v1/sources` lists.
        query:
          type:
          - string
          - 'null'
          description: 'For a database: one `SELECT` statement.'
        path:
          type:
          - string
          - 'null'
          description: 'For a bucket: a file below the source''s prefix.'
        model:
          type:
          - string
          - 'null'
          description: A model whose kept rows, with their outcomes, are to be the table.
        name:
          type:
          - string
          - 'null'
          description: By default that of the dataset it extends, or else of the schedule, the file or the source.
        extends:
          type:
          - string
          - 'null'
          description: A dataset whose rows come first, and whose column types apply.
        key:
          type:
          - string
          - 'null'
          description: 'With `extends`: a column by which new rows replace old ones.'
        options:
          type: object
          description: 'The reading options of an upload, such as `{"timezone": "Europe/Berlin"}`.'
          additionalProperties: {}
          propertyNames:
            type: string
      additionalProperties: false
      example:
        source: dwh
        query: SELECT * FROM sales
        name: sales
    Importance:
      type: object
      required:
      - column
      - importance
      properties:
        column:
          type: string
        importance:
          type: number
          format: double
          description: The column's share of the change in predictions when each is shuffled. Shares add up to 1.
    InferenceError:
      type: object
      required:
      - error
      properties:
        error:
          type: string
    InferenceReply:
      type: object
      required:
      - model_name
      - model_version
      - outputs
      properties:
        model_name:
          type: string
        model_version:
          type: string
        id:
          type:
          - string
          - 'null'
        parameters:
          oneOf:
          - $ref: '#/components/schemas/ReplyParameters'
          - type: 'null'
        outputs:
          type: array
          items:
            $ref: '#/components/schemas/OutputTensor'
    InferenceRequest:
      type: object
      required:
      - inputs
      properties:
        id:
          type:
          - string
          - 'null'
          description: Repeated in the answer.
        parameters:
          oneOf:
          - $ref: '#/components/schemas/TensorParameters'
          - type: 'null'
        inputs:
          type: array
          items:
            $ref: '#/components/schemas/InputTensor'
          description: One for each column, or one that has all the model's inputs in order.
        outputs:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/RequestedOutput'
          description: By default all, or for MLServer's codecs only `predict`.
      example:
        inputs:
        - name: size
          shape:
          - 1
          datatype: FP64
          data:
          - 1650
        - name: bedrooms
          shape:
          - 1
          datatype: INT64
          data:
          - 3
    Input:
      type: object
      description: A column that a model needs, and the type that it is read with.
      required:
      - name
      - type
      properties:
        name:
          type: string
        type:
          $ref: '#/components/schemas/ColumnType'
    InputTensor:
      type: object
      required:
      - name
      - shape
      - datatype
      properties:
        name:
          type: string
        shape:
          type: array
          items:
            type: integer
            minimum: 0
          description: '`[rows]` or `[rows, columns]`'
        datatype:
          $ref: '#/components/schemas/Datatype'
        parameters:
          oneOf:
          - $ref: '#/components/schemas/TensorParameters'
          - type: 'null'
        data:
          type:
          - array
          - 'null'
          items: {}
          description: Flat, or a list for each row. `null` is a missing value.
    Instances:
      type: object
      description: Exactly one of the two.
      properties:
        instances:
          description: A list of rows, each an object or the model's inputs in order; or an object of columns.
        inputs:
          description: As `instances`.
      example:
        instances:
        - size: 1650
          bedrooms: 3
    Invocation:
      type: object
      description: Exactly one of the first four.
      properties:
        dataframe_split:
          oneOf:
          - $ref: '#/components/schemas/SplitFrame'
          - type: 'null'
        dataframe_records:
          type:
          - array
          - 'null'
          items: {}
          description: An object for each row.
        instances:
          description: As `inputs`.
        inputs:
          description: A list of rows, each an object or the model's inputs in order; or an object of columns.
        params:
          oneOf:
          - $ref: '#/components/schemas/InvocationParams'
          - type: 'null'
      example:
        dataframe_records:
        - size: 1650
          bedrooms: 3
    InvocationParams:
      type: object
      description: Others are passed over, with a warning.
      properties:
        probabilities:
          type:
          - boolean
          - 'null'
          description: Adds `probabilities`, and a mixture's `log_density`.
        threshold:
          type:
          - number
          - 'null'
          format: double
          description: As the query parameters of the native route.
        intervals:
          type:
          - number
          - 'null'
          format: double
        explain:
          type:
          - boolean
          - 'null'
    InvocationReply:
      type: object
      description: Each list is as in the native route's answer.
      required:
      - predictions
      properties:
        predictions:
          type: array
          items: {}
        probabilities:
          type:
          - array
          - 'null'
          items: {}
        intervals:
          type:
          - array
          - 'null'
          items: {}
        explanations:
          type:
          - array
          - 'null'
          items: {}
        log_density:
          type:
          - array
          - 'null'
          items:
            type: number
            format: double
        warnings:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/Warning'
    Job:
      type: object
      required:
      - id
      - kind
      - status
      - request
      - progress
      - attempts
      - model
      - promoted
      - error
      - timings
      - created_at
      - started_at
      - finished_at
      properties:
        id:
          type: string
        kind:
          $ref: '#/components/schemas/JobKind'
        status:
          $ref: '#/components/schemas/JobStatus'
        request:
          $ref: '#/components/schemas/Work'
          description: As it was sent, with the datasets' ids, the model's name and what it inherits filled in.
        progress:
          $ref: '#/components/schemas/Progress'
        attempts:
          type: integer
          format: int64
          description: How many times a worker has started it.
          minimum: 0
        model:
          oneOf:
          - $ref: '#/components/schemas/JobModel'
            description: '`null` for an import.'
          - type: 'null'
        dataset:
          type:
          - string
          - 'null'
          description: The id of the dataset that an import or a scoring job has made.
        promoted:
          type: boolean
          description: Whether the alias `default` moved to the new version.
        promotion:
          type:
          - string
          - 'null'
          description: For `if_better`, why it moved or stayed.
        error:
          oneOf:
          - $ref: '#/components/schemas/Problem'
            description: Why it failed, or why fitd cancelled it.
          - type: 'null'
        timings:
          $ref: '#/components/schemas/Timings'
        created_at:
          $ref: '#/components/schemas/Time'
        started_at:
          oneOf:
          - $ref: '#/components/schemas/Time'
          - type: 'null'
        finished_at:
          oneOf:
          - $ref: '#/components/schemas/Time'
          - type: 'null'
    JobKind:
      type: string
      enum:
      - train
      - import
      - score
    JobModel:
      type: object
      required:
      - name
      - version
      properties:
        name:
          type: string
        version:
          type:
          - integer
          - 'null'
          format: int64
          description: '`null` until the job has succeeded.'
          minimum: 0
    JobRequest:
      type: object
      description: |-
        What to train, and how. Only `dataset` and, for most algorithms, `target` are needed.

        A new version takes `task`, `loss` with its `quantile`, `power` and `exposure`, `monotone`,
        `positive`, `share`, and `costs` or `threshold` from the name's default version, unless they are stated.
        `null` clears one.
      required:
      - dataset
      properties:
        dataset:
          type: string
          description: A dataset's id, or its name for the newest of that name.
        model:
          type:
          - string
          - 'null'
          description: The model's name; by default `DATASET-TARGET` or `DATASET-ALGORITHM`.
        promote:
          oneOf:
          - $ref: '#/components/schemas/Promote'
          - type: 'null'
        notes:
          type:
          - string
          - 'null'
          description: Free text, which the new version carries too.
        tags:
          type:
          - array
          - 'null'
          items:
            type: string
          description: Words that lists of jobs, models and versions can be filtered by.
        target:
          type:
          - string
          - 'null'
          description: |-
            The column to predict, or for the task `anomaly` one that marks known cases. For the task
            `recommend` it holds ratings.
        task:
          oneOf:
          - $ref: '#/components/schemas/Task'
          - type: 'null'
        share:
          type:
          - number
          - 'null'
          format: double
          description: |-
            For the task `anomaly`: the share of the training rows to flag. By default it is 0.01, or
            what the known cases advise.
        user:
          type:
          - string
          - 'null'
          description: 'For the task `recommend`: the column that says who viewed, bought or rated.'
        item:
          type:
          - string
          - 'null'
          description: 'For the task `recommend`: the column that says what they viewed, bought or rated.'
        time:
          type:
          - string
          - 'null'
          description: The column that says when each row happened.
        series:
          type:
          - array
          - 'null'
          items:
            type: string
          description: 'For a forecast: the columns that tell its series apart. By default they are worked out.'
        horizon:
          type:
          - integer
          - 'null'
          description: 'For a forecast: how many periods ahead it is trained and backtested.'
          minimum: 0
        step:
          type:
          - string
          - 'null'
          description: |-
            For a forecast: the length of a period, such as `day`, `business_day`, `week`, `month` or
            `15 minutes`. By default it is that of the rows.
        seasons:
          type:
          - array
          - 'null'
          items:
            type: number
            format: double
          description: 'For a forecast: the seasons'' lengths in periods. By default they follow from the step.'
        known_ahead:
          type:
          - array
          - 'null'
          items:
            type: string
          description: 'For a forecast: columns whose coming values are known, such as a planned promotion.'
        aggregate:
          oneOf:
          - $ref: '#/components/schemas/Aggregate'
            description: 'For a forecast: how several rows in one period are joined.'
          - type: 'null'
        fill:
          oneOf:
          - $ref: '#/components/schemas/Fill'
            description: 'For a forecast: what a period without rows is.'
          - type: 'null'
        target_transform:
          oneOf:
          - $ref: '#/components/schemas/TargetTransform'
          - type: 'null'
        loss:
          oneOf:
          - $ref: '#/components/schemas/Loss'
            description: 'What a regression minimises: by default `squared`, or `poisson` with an `exposure`.'
          - type: 'null'
        quantile:
          type:
          - number
          - 'null'
          format: double
          description: 'For the loss `quantile`: the share of targets that are to lie below their prediction.'
        power:
          type:
          - number
          - 'null'
          format: double
          description: 'For the loss `tweedie`: the variance grows with this power of the mean; 1.5 by default.'
        exposure:
          type:
          - string
          - 'null'
          description: A column such as the years insured. The prediction is the exposure times a rate.
        monotone:
          type:
          - object
          - 'null'
          description: 'Number columns along which predictions may only rise or only fall, such as `{"age": "down"}`.'
          additionalProperties:
            $ref: '#/components/schemas/Direction'
          propertyNames:
            type: string
        algorithm:
          oneOf:
          - $ref: '#/components/schemas/Algorithm'
          - type: 'null'
        effort:
          oneOf:
          - $ref: '#/components/schemas/Effort'
            description: How much work `auto` may do; `normal` by default.
          - type: 'null'
        params:
          type:
          - object
          - 'null'
          description: The algorithm's parameters.
          additionalProperties: {}
          propertyNames:
            type: string
        features:
          type:
          - array
          - 'null'
          items:
            type: string
          description: The columns to learn from; by default every usable one.
        exclude:
          type:
          - array
          - 'null'
          items:
            type: string
          description: Columns to leave out.
        types:
          type:
          - object
          - 'null'
          description: Types that replace those that the columns were read with.
          additionalProperties:
            $ref: '#/components/schemas/ColumnType'
          propertyNames:
            type: string
        derive:
          type:
          - object
          - 'null'
          description: 'New features by name, such as `{"area": "width * depth"}`.'
          additionalProperties:
            type: string
          propertyNames:
            type: string
        degree:
          type:
          - integer
          - 'null'
          format: int32
          description: Adds all products of the number features up to this degree.
          minimum: 0
        knots:
          type:
          - integer
          - 'null'
          format: int32
          description: Lets each number act as a curve of up to this many straight pieces. Trees need none.
          minimum: 0
        generate:
          type:
          - boolean
          - 'null'
          description: |-
            Adds the features that the rows show to help: formulas of two numbers, pairs of categories,
            whole numbers as codes, and parts of words. `auto` tries it unless it is stated.
        scaling:
          oneOf:
          - $ref: '#/components/schemas/Scaling'
          - type: 'null'
        weights:
          type:
          - string
          - 'null'
          description: A column that says how many times each row counts.
        class_weights:
          oneOf:
          - $ref: '#/components/schemas/ClassWeights'
          - type: 'null'
        positive:
          description: |-
            The positive one of two classes: by default yes, true or 1, else the rarer. For the task
            `anomaly`, the target's value or list of values that marks a case.
        threshold:
          type:
          - number
          - 'null'
          format: double
          description: The probability from which the positive class is predicted; 0.5 by default.
        costs:
          oneOf:
          - $ref: '#/components/schemas/Costs'
            description: What each kind of mistake costs. It sets `threshold`, for the least expected cost.
          - type: 'null'
        validation:
          oneOf:
          - $ref: '#/components/schemas/Validation'
          - type: 'null'
        search:
          type:
          - object
          - 'null'
          description: |-
            Values to try for parameters, `degree`, `knots`, `generate` and `scaling`, in every
            combination. A clustering takes values for `k`.
          additionalProperties:
            type: array
            items: {}
          propertyNames:
            type: string
        learning_curve:
          type:
          - boolean
          - 'null'
          description: Also fits on growing shares of the rows, to show whether more data would help.
        seed:
          type:
          - integer
          - 'null'
          format: int64
          minimum: 0
        time_limit_s:
          type:
          - number
          - 'null'
          format: double
          description: Ends the job with the best model so far after about this many seconds.
        inherited:
          type: array
          items:
            type: string
            readOnly: true
          description: |-
            The fields that were taken from the name's default version. The service fills it in, and
            disregards what is sent.
      additionalProperties: false
      example:
        dataset: houses
        target: price
        model: price
    JobStatus:
      type: string
      enum:
      - queued
      - running
      - succeeded
      - failed
      - cancelled
    KeptPrediction:
      type: object
      required:
      - version
      - predicted_at
      - prediction
      - outcome
      properties:
        version:
          type: integer
          format: int64
          minimum: 0
        predicted_at:
          $ref: '#/components/schemas/Time'
        prediction:
          description: '`null` if the version has been deleted.'
        outcome:
          type:
          - string
          - 'null'
          description: As text; `null` until it arrives.
        inputs:
          type: object
          description: Its inputs as they were read, if rows are kept.
          additionalProperties: {}
          propertyNames:
            type: string
    KeptPredictions:
      type: object
      required:
      - items
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/KeptPrediction'
          description: The newest 100, the newest first.
    Key:
      type: object
      required:
      - id
      - name
      - scope
      - project
      - created_at
      properties:
        id:
          type: string
        name:
          type: string
        scope:
          $ref: '#/components/schemas/Scope'
        key:
          type:
          - string
          - 'null'
          description: The secret. It is shown once, in the first answer to the request that made it.
        project:
          type:
          - string
          - 'null'
          description: All that it can see. Only an `admin` key may have `null`, and then sees every project.
        models:
          type:
          - array
          - 'null'
          items:
            type: string
          description: The only models that a `predict` key may call, if it is narrowed.
        created_at:
          $ref: '#/components/schemas/Time'
    KeyRequest:
      type: object
      required:
      - name
      - scope
      properties:
        name:
          type: string
          description: What the key is for.
          maxLength: 128
          minLength: 1
        scope:
          $ref: '#/components/schemas/Scope'
        project:
          type:
          - string
          - 'null'
          description: |-
            By default the project that the request is made in. An `admin` key has none if its maker has
            none, and has chosen none.
        models:
          type:
          - array
          - 'null'
          items:
            type: string
          description: The only models that a `predict` key may call, by name. They need not exist yet.
      additionalProperties: false
      example:
        name: operator
        scope: admin
    KnownCases:
      type: object
      description: How the target was read.
      required:
      - rows
      - values
      - unmarked_are_ordinary
      properties:
        rows:
          type: integer
          description: The rows that it marks as anomalies, and the values that do so.
          minimum: 0
        values:
          type: array
          items:
            type: string
        positive:
          description: The request's `positive`, if it had one.
        unmarked_are_ordinary:
          type: boolean
          description: Whether rows without a mark count as ordinary in the scores. Otherwise they are left out.
    Layer:
      allOf:
      - $ref: '#/components/schemas/Mark'
      - type: object
        properties:
          label:
            type:
            - string
            - 'null'
            description: The entry in the legend, if it has one.
          group:
            type:
            - integer
            - 'null'
            description: Layers with the same number share a colour and a symbol. Without one, a layer is grey.
            minimum: 0
          thresholds:
            type: array
            items:
              type:
              - number
              - 'null'
              format: double
            description: |-
              Of a ROC or precision-recall curve: the threshold that gives each point. The origin of a
              ROC curve has `null`.
    LeaderboardEntry:
      type: object
      description: One trial of a search, of `auto`, or of the choice of `k`.
      required:
      - algorithm
      - params
      - status
      - metric
      - chosen
      properties:
        algorithm:
          $ref: '#/components/schemas/Algorithm'
        params:
          type: object
          description: The settings that tell this trial from the others.
          additionalProperties: {}
          propertyNames:
            type: string
        status:
          type: string
          description: |-
            `succeeded`, `diverged`, `failed`, `dropped` when its first fold was far behind, or `skipped`
            when time ran out.
        metric:
          type: string
          description: What `score` measures, such as `rmse`.
        score:
          type:
          - number
          - 'null'
          format: double
        spread:
          type:
          - number
          - 'null'
          format: double
          description: The score's standard deviation between folds.
        seconds:
          type:
          - number
          - 'null'
          format: double
        chosen:
          type: boolean
          description: Whether the model uses this trial's settings.
        error:
          type:
          - string
          - 'null'
    LearningPoint:
      type: object
      description: The `loss` of fits on this many rows.
      required:
      - rows
      - train
      - validation
      properties:
        rows:
          type: integer
          minimum: 0
        train:
          type: number
          format: double
        validation:
          type: number
          format: double
    LevelCount:
      type: object
      required:
      - value
      - count
      properties:
        value:
          type: string
        count:
          type: integer
          format: int64
          minimum: 0
    LevelShare:
      type: object
      required:
      - level
      - share
      - overall
      properties:
        level:
          type: string
        share:
          type: number
          format: double
          description: Its share of the cluster's rows, and of the whole table's.
        overall:
          type: number
          format: double
    Liveness:
      type: object
      required:
      - live
      properties:
        live:
          type: boolean
    Loss:
      type: string
      description: The losses of a regression.
      enum:
      - squared
      - absolute
      - quantile
      - poisson
      - gamma
      - tweedie
    Mark:
      oneOf:
      - allOf:
        - $ref: '#/components/schemas/Series'
        - type: object
          required:
          - mark
          properties:
            mark:
              type: string
              enum:
              - line
      - allOf:
        - $ref: '#/components/schemas/Series'
          description: A dashed line to compare with. It does not widen the axes.
        - type: object
          required:
          - mark
          properties:
            mark:
              type: string
              enum:
              - guide
        description: A dashed line to compare with. It does not widen the axes.
      - allOf:
        - $ref: '#/components/schemas/Series'
          description: A line with a dot at each point.
        - type: object
          required:
          - mark
          properties:
            mark:
              type: string
              enum:
              - steps
        description: A line with a dot at each point.
      - allOf:
        - $ref: '#/components/schemas/Series'
        - type: object
          required:
          - mark
          properties:
            mark:
              type: string
              enum:
              - points
      - allOf:
        - $ref: '#/components/schemas/Series'
          description: A few points that stand out from the rest.
        - type: object
          required:
          - mark
          properties:
            mark:
              type: string
              enum:
              - landmarks
        description: A few points that stand out from the rest.
      - allOf:
        - $ref: '#/components/schemas/Series'
          description: A filled outline.
        - type: object
          required:
          - mark
          properties:
            mark:
              type: string
              enum:
              - area
        description: A filled outline.
      - allOf:
        - $ref: '#/components/schemas/Series'
          description: A bar from zero to each `x`, in the row `y`.
        - type: object
          required:
          - mark
          properties:
            mark:
              type: string
              enum:
              - bars
        description: A bar from zero to each `x`, in the row `y`.
      - type: object
        description: A stroke from `low` to `high` in the row `y`.
        required:
        - y
        - low
        - high
        - mark
        properties:
          y:
            type: array
            items:
              type: number
              format: double
          low:
            type: array
            items:
              type: number
              format: double
          high:
            type: array
            items:
              type: number
              format: double
          mark:
            type: string
            enum:
            - intervals
      - type: object
        description: A table of numbers, by row. Each has a shade from −1 to 1.
        required:
        - values
        - shades
        - mark
        properties:
          values:
            type: array
            items:
              type: array
              items:
                type: number
                format: double
          shades:
            type: array
            items:
              type: array
              items:
                type: number
                format: double
          mark:
            type: string
            enum:
            - cells
      - allOf:
        - $ref: '#/components/schemas/Grid'
          description: The part of the plane where `z` is above zero.
        - type: object
          required:
          - mark
          properties:
            mark:
              type: string
              enum:
              - region
        description: The part of the plane where `z` is above zero.
      - type: object
        required:
        - grid
        - levels
        - mark
        properties:
          grid:
            $ref: '#/components/schemas/Grid'
          levels:
            type: array
            items:
              type: number
              format: double
          mark:
            type: string
            enum:
            - contours
      - type: object
        description: '`z` as a height, with a path of `[x, y, z]` on it. It is the only layer of its figure.'
        required:
        - label
        - grid
        - path
        - mark
        properties:
          label:
            type: string
          grid:
            $ref: '#/components/schemas/Grid'
          path:
            type: array
            items:
              type: array
              items:
                type: number
                format: double
          mark:
            type: string
            enum:
            - surface
    MatchCounts:
      type: object
      required:
      - matched
      - unmatched
      - warnings
      properties:
        matched:
          type: integer
          format: int64
          description: Rows whose outcome now belongs to a kept prediction.
          minimum: 0
        unmatched:
          type: integer
          format: int64
          description: Rows for whose id no prediction is kept. Their outcomes are not stored.
          minimum: 0
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Warning'
    Metrics:
      type: object
      required:
      - train
      properties:
        train:
          $ref: '#/components/schemas/Scores'
          description: On the rows of the fit, so they flatter.
        validation:
          oneOf:
          - $ref: '#/components/schemas/Scores'
            description: On rows that the fit had not seen; `null` if there were none.
          - type: 'null'
        known_ids:
          oneOf:
          - $ref: '#/components/schemas/Scores'
            description: Where `validation` is for new ids, the same on held-out rows of ids that the fit knew.
          - type: 'null'
        unweighted:
          oneOf:
          - $ref: '#/components/schemas/Scores'
            description: For a job with `weights`, the same as `validation` with all rows counting alike.
          - type: 'null'
        baseline:
          oneOf:
          - $ref: '#/components/schemas/Scores'
            description: Of a model that ignores the features, on the same rows as `validation`, or else as `train`.
          - type: 'null'
    MlflowError:
      type: object
      required:
      - error_code
      - message
      properties:
        error_code:
          type: string
          description: One of MLflow's codes.
          example: BAD_REQUEST
        message:
          type: string
    Model:
      allOf:
      - $ref: '#/components/schemas/ModelIdentity'
      - $ref: '#/components/schemas/Report'
    ModelFile:
      type: object
      description: A model in the `fitd` format. It holds no training rows beyond what predicting needs.
      required:
      - format
      - name
      - model
      - report
      properties:
        format:
          type: string
          enum:
          - fitd
        name:
          type: string
          description: Its name where it was exported.
        model:
          type: object
          description: All that predicting needs, with its own `format_version`.
        report:
          $ref: '#/components/schemas/Report'
      additionalProperties: false
    ModelIdentity:
      allOf:
      - $ref: '#/components/schemas/Notes'
      - type: object
        required:
        - name
        - version
        - aliases
        - job
        - dataset
        - created_at
        properties:
          name:
            type: string
          version:
            type: integer
            format: int64
            minimum: 0
          aliases:
            type: array
            items:
              type: string
            description: The aliases that point at this version.
          job:
            type:
            - string
            - 'null'
            description: '`null` for an imported model, like `dataset`.'
          dataset:
            type:
            - string
            - 'null'
            description: The id of the dataset that it was trained on, which may since have been deleted.
          created_at:
            $ref: '#/components/schemas/Time'
      description: Which version this is, and where it came from.
    ModelInput:
      type: object
      description: A column that a prediction needs.
      required:
      - name
      - type
      properties:
        name:
          type: string
        type:
          $ref: '#/components/schemas/ColumnType'
        typical:
          description: A number's or a date's median, or a category's commonest level.
        levels:
          type: array
          items:
            type: string
          description: A category's levels, the commonest first, without the rare ones.
    ModelInterface:
      type: object
      description: 'What a `predict` key is told of a model: how to call it, and nothing of its data.'
      required:
      - name
      - version
      - task
      - inputs
      properties:
        name:
          type: string
        version:
          type: integer
          format: int64
          minimum: 0
        task:
          $ref: '#/components/schemas/Task'
        target:
          type:
          - string
          - 'null'
        classes:
          type:
          - array
          - 'null'
          items: {}
        inputs:
          type: array
          items:
            $ref: '#/components/schemas/Input'
      additionalProperties: false
    ModelListing:
      allOf:
      - $ref: '#/components/schemas/VersionSummary'
      - type: object
        required:
        - latest_version
        - versions
        - all_aliases
        properties:
          latest_version:
            type: integer
            format: int64
            minimum: 0
          versions:
            type: integer
            description: How many versions it has.
            minimum: 0
          all_aliases:
            type: object
            description: The version that each of its aliases points at.
            additionalProperties:
              type: integer
              format: int64
              minimum: 0
            propertyNames:
              type: string
      description: 'A model in a list: the version that its bare name stands for, or else its newest.'
    ModelMetadata:
      type: object
      required:
      - name
      - versions
      - platform
      - inputs
      - outputs
      properties:
        name:
          type: string
        versions:
          type: array
          items:
            type: string
          description: All that the model has, oldest first.
        platform:
          type: string
        inputs:
          type: array
          items:
            $ref: '#/components/schemas/TensorMetadata'
          description: One for each column, in the order that a single tensor must have them.
        outputs:
          type: array
          items:
            $ref: '#/components/schemas/TensorMetadata'
    ModelView:
      oneOf:
      - $ref: '#/components/schemas/Model'
      - $ref: '#/components/schemas/ModelInterface'
    Monitoring:
      type: object
      description: The counts are of all versions, unless one was asked for. The rest is of `version`.
      required:
      - model
      - version
      - first_day
      - last_day
      - summary
      - predictions
      - errors
      - kept
      - not_kept
      - outcomes
      - drift
      - metrics
      - baseline
      - validation
      - verdict
      - alerts
      - histograms
      - id
      - keep_days
      - rows
      - days
      properties:
        model:
          type: string
        version:
          type: integer
          format: int64
          description: |-
            The one that was asked for. For a bare name it is the default one or, if that made no
            prediction in these days, the last that did.
          minimum: 0
        first_day:
          $ref: '#/components/schemas/Day'
          description: The first and the last of the days.
        last_day:
          $ref: '#/components/schemas/Day'
        summary:
          type: string
          description: The state of things in plain words.
        predictions:
          type: integer
          format: int64
          description: Rows that were answered.
          minimum: 0
        errors:
          type: integer
          format: int64
          description: Requests whose rows were refused, or that failed.
          minimum: 0
        kept:
          type: integer
          format: int64
          description: Predictions that are kept by id.
          minimum: 0
        not_kept:
          type: integer
          format: int64
          description: Predictions that were to be kept, but had no id or found no room.
          minimum: 0
        outcomes:
          type: integer
          format: int64
          description: |-
            Kept predictions that have an outcome. They reach back to the oldest one whose outcome
            arrived in these days.
          minimum: 0
        drift:
          type: array
          items:
            $ref: '#/components/schemas/Drift'
          description: Every input, those that drifted first and the largest change first.
        metrics:
          oneOf:
          - $ref: '#/components/schemas/Scores'
            description: The scores of the predictions that have outcomes; `null` without any.
          - type: 'null'
        baseline:
          oneOf:
          - $ref: '#/components/schemas/Scores'
            description: The scores of a model that ignores the features, on the same rows.
          - type: 'null'
        validation:
          oneOf:
          - $ref: '#/components/schemas/Scores'
            description: The version's scores on held-out rows when it was made.
          - type: 'null'
        verdict:
          oneOf:
          - $ref: '#/components/schemas/Verdict'
          - type: 'null'
        alerts:
          type: array
          items:
            $ref: '#/components/schemas/Alert'
          description: The episodes that have been announced, and have not ended.
        histograms:
          $ref: '#/components/schemas/Histograms'
        id:
          type:
          - string
          - 'null'
          description: The column by which predictions are kept, if they are.
        keep_days:
          type:
          - integer
          - 'null'
          format: int32
          minimum: 0
        rows:
          type: boolean
          description: Whether their inputs are kept too.
        days:
          type: array
          items:
            $ref: '#/components/schemas/MonitoringDay'
          description: |-
            Each day and version that has anything, the oldest first. They reach back as far as
            the outcomes do, which may be before `first_day`.
    MonitoringDay:
      type: object
      required:
      - day
      - version
      - predictions
      - errors
      - kept
      - not_kept
      - outcomes
      - drift
      - metrics
      properties:
        day:
          $ref: '#/components/schemas/Day'
        version:
          type: integer
          format: int64
          minimum: 0
        predictions:
          type: integer
          format: int64
          minimum: 0
        errors:
          type: integer
          format: int64
          minimum: 0
        kept:
          type: integer
          format: int64
          minimum: 0
        not_kept:
          type: integer
          format: int64
          minimum: 0
        outcomes:
          type: integer
          format: int64
          description: For this day's predictions, whenever they arrived.
          minimum: 0
        mean_prediction:
          type:
          - number
          - 'null'
          format: double
          description: Where the predictions are numbers.
        drift:
          type: array
          items:
            $ref: '#/components/schemas/Drift'
          description: The first 100 columns. A version that has been deleted has no `drift` or `metrics`.
        metrics:
          oneOf:
          - $ref: '#/components/schemas/Scores'
            description: Without the figures by class.
          - type: 'null'
    MonitoringSettings:
      type: object
      required:
      - id
      properties:
        id:
          type:
          - string
          - 'null'
          description: |-
            The column of a request under whose value each prediction is kept. `null` keeps none, and
            deletes those that were kept.
        keep_days:
          type:
          - integer
          - 'null'
          format: int32
          description: For how long; 90 by default.
          maximum: 3650
          minimum: 1
        rows:
          type: boolean
          description: Whether to keep its inputs too. Turning it off deletes those that were kept.
      additionalProperties: false
      example:
        id: id
        keep_days: 90
        rows: false
    NamedRow:
      type: object
      required:
      - row
      - score
      - columns
      properties:
        row:
          type: integer
          format: int64
          description: Counted from 1.
          minimum: 0
        score:
          type: number
          format: double
        columns:
          type: array
          items:
            type: string
          description: Those that make it strange.
    Notes:
      type: object
      properties:
        notes:
          type:
          - string
          - 'null'
          description: Free text.
        tags:
          type: array
          items:
            type: string
          description: Words that lists can be filtered by.
    NotesRequest:
      type: object
      properties:
        notes:
          type:
          - string
          - 'null'
          description: Free text.
        tags:
          type:
          - array
          - 'null'
          items:
            type: string
      additionalProperties: false
      example:
        notes: Approved for the spring campaign.
        tags:
        - approved
    OutputParameters:
      type: object
      description: The protocol allows no lists or objects among parameters, so these stand as JSON in a string.
      properties:
        content_type:
          type:
          - string
          - 'null'
          description: The MLServer codec that reads the tensor.
        classes:
          type:
          - string
          - 'null'
          description: 'Of `predict_proba`: the class of each column, as a JSON array in a string.'
        binary_data_size:
          type:
          - integer
          - 'null'
          description: How many of the bytes after the JSON are this output's data.
          minimum: 0
    OutputTensor:
      type: object
      required:
      - name
      - datatype
      - shape
      - parameters
      properties:
        name:
          type: string
        datatype:
          $ref: '#/components/schemas/Datatype'
        shape:
          type: array
          items:
            type: integer
            minimum: 0
        parameters:
          $ref: '#/components/schemas/OutputParameters'
        data:
          type:
          - array
          - 'null'
          items: {}
          description: Row by row. Absent if the tensor follows the JSON as bytes.
    Page_Change:
      type: object
      required:
      - items
      - next_cursor
      properties:
        items:
          type: array
          items:
            type: object
            required:
            - id
            - action
            - subject
            - project
            - key_id
            - key_name
            - created_at
            properties:
              id:
                type: string
              action:
                type: string
                description: Such as `dataset.created` or `alias.moved`.
              subject:
                type: string
                description: The name or id of what changed.
              project:
                type:
                - string
                - 'null'
                description: '`null` for a change to the projects, or to a key without one.'
              key_id:
                type:
                - string
                - 'null'
                description: |-
                  The id of the request's key, or `FITD_ADMIN_KEY`. It is `null` on a server without keys, and
                  for what fitd does by itself.
              key_name:
                type:
                - string
                - 'null'
              created_at:
                $ref: '#/components/schemas/Time'
        next_cursor:
          type:
          - string
          - 'null'
          description: '`null` on the last page.'
    Page_Dataset:
      type: object
      required:
      - items
      - next_cursor
      properties:
        items:
          type: array
          items:
            allOf:
            - $ref: '#/components/schemas/Description'
            - type: object
              required:
              - id
              - name
              - created_at
              properties:
                id:
                  type: string
                name:
                  type: string
                created_at:
                  $ref: '#/components/schemas/Time'
            description: An uploaded table. It never changes.
        next_cursor:
          type:
          - string
          - 'null'
          description: '`null` on the last page.'
    Page_Delivery:
      type: object
      required:
      - items
      - next_cursor
      properties:
        items:
          type: array
          items:
            type: object
            description: One message to one webhook.
            required:
            - id
            - status
            - attempts
            - last_error
            - next_attempt_at
            - payload
            - created_at
            properties:
              id:
                type: string
                description: The header `webhook-id`, which is the same in every attempt.
              status:
                $ref: '#/components/schemas/DeliveryStatus'
              attempts:
                type: integer
                format: int64
                minimum: 0
              last_error:
                type:
                - string
                - 'null'
                description: Why the latest attempt failed.
              next_attempt_at:
                oneOf:
                - $ref: '#/components/schemas/Time'
                - type: 'null'
              payload:
                type: object
                description: The body that is sent.
                additionalProperties: {}
                propertyNames:
                  type: string
              created_at:
                $ref: '#/components/schemas/Time'
        next_cursor:
          type:
          - string
          - 'null'
          description: '`null` on the last page.'
    Page_Job:
      type: object
      required:
      - items
      - next_cursor
      properties:
        items:
          type: array
          items:
            type: object
            required:
            - id
            - kind
            - status
            - request
            - progress
            - attempts
            - model
            - promoted
            - error
            - timings
            - created_at
            - started_at
            - finished_at
            properties:
              id:
                type: string
              kind:
                $ref: '#/components/schemas/JobKind'
              status:
                $ref: '#/components/schemas/JobStatus'
              request:
                $ref: '#/components/schemas/Work'
                description: As it was sent, with the datasets' ids, the model's name and what it inherits filled in.
              progress:
                $ref: '#/components/schemas/Progress'
              attempts:
                type: integer
                format: int64
                description: How many times a worker has started it.
                minimum: 0
              model:
                oneOf:
                - $ref: '#/components/schemas/JobModel'
                  description: '`null` for an import.'
                - type: 'null'
              dataset:
                type:
                - string
                - 'null'
                description: The id of the dataset that an import or a scoring job has made.
              promoted:
                type: boolean
                description: Whether the alias `default` moved to the new version.
              promotion:
                type:
                - string
                - 'null'
                description: For `if_better`, why it moved or stayed.
              error:
                oneOf:
                - $ref: '#/components/schemas/Problem'
                  description: Why it failed, or why fitd cancelled it.
                - type: 'null'
              timings:
                $ref: '#/components/schemas/Timings'
              created_at:
                $ref: '#/components/schemas/Time'
              started_at:
                oneOf:
                - $ref: '#/components/schemas/Time'
                - type: 'null'
              finished_at:
                oneOf:
                - $ref: '#/components/schemas/Time'
                - type: 'null'
        next_cursor:
          type:
          - string
          - 'null'
          description: '`null` on the last page.'
    Page_Key:
      type: object
      required:
      - items
      - next_cursor
      properties:
        items:
          type: array
          items:
            type: object
            required:
            - id
            - name
            - scope
            - project
            - created_at
            properties:
              id:
                type: string
              name:
                type: string
              scope:
                $ref: '#/components/schemas/Scope'
              key:
                type:
                - string
                - 'null'
                description: The secret. It is shown once, in the first answer to the request that made it.
              project:
                type:
                - string
                - 'null'
                description: All that it can see. Only an `admin` key may have `null`, and then sees every project.
              models:
                type:
                - array
                - 'null'
                items:
                  type: string
                description: The only models that a `predict` key may call, if it is narrowed.
              created_at:
                $ref: '#/components/schemas/Time'
        next_cursor:
          type:
          - string
          - 'null'
          description: '`null` on the last page.'
    Page_ModelListing:
      type: object
      required:
      - items
      - next_cursor
      properties:
        items:
          type: array
          items:
            allOf:
            - $ref: '#/components/schemas/VersionSummary'
            - type: object
              required:
              - latest_version
              - versions
              - all_aliases
              properties:
                latest_version:
                  type: integer
                  format: int64
                  minimum: 0
                versions:
                  type: integer
                  description: How many versions it has.
                  minimum: 0
                all_aliases:
                  type: object
                  description: The version that each of its aliases points at.
                  additionalProperties:
                    type: integer
                    format: int64
                    minimum: 0
                  propertyNames:
                    type: string
            description: 'A model in a list: the version that its bare name stands for, or else its newest.'
        next_cursor:
          type:
          - string
          - 'null'
          description: '`null` on the last page.'
    Page_Project:
      type: object
      required:
      - items
      - next_cursor
      properties:
        items:
          type: array
          items:
            type: object
            required:
            - name
            - created_at
            properties:
              name:
                type: string
              created_at:
                oneOf:
                - $ref: '#/components/schemas/Time'
                  description: '`null` for `default`, which always exists.'
                - type: 'null'
        next_cursor:
          type:
          - string
          - 'null'
          description: '`null` on the last page.'
    Page_Row:
      type: object
      required:
      - items
      - next_cursor
      properties:
        items:
          type: array
          items:
            type: object
            description: Cells by column name. A gap is `null`.
            additionalProperties: {}
            propertyNames:
              type: string
            example:
              size: 1650
              bedrooms: 3
        next_cursor:
          type:
          - string
          - 'null'
          description: '`null` on the last page.'
    Page_Run:
      type: object
      required:
      - items
      - next_cursor
      properties:
        items:
          type: array
          items:
            allOf:
            - $ref: '#/components/schemas/RunDetails'
            - type: object
              required:
              - id
              - schedule
              - status
              - step
              - due_at
              - dataset
              - model
              - scores
              - error
              - created_at
              - finished_at
              properties:
                id:
                  type: string
                schedule:
                  type: string
                status:
                  $ref: '#/components/schemas/JobStatus'
                  description: '`running`, `succeeded`, `failed` or `cancelled`.'
                step:
                  $ref: '#/components/schemas/RunStep'
                  description: The step that is under way, or at which the run ended.
                due_at:
                  oneOf:
                  - $ref: '#/components/schemas/Time'
                    description: The tick that it is for; `null` if it was asked for.
                  - type: 'null'
                dataset:
                  type:
                  - string
                  - 'null'
                  description: The id of the imported dataset.
                model:
                  oneOf:
                  - $ref: '#/components/schemas/JobModel'
                    description: The version that it trained.
                  - type: 'null'
                scores:
                  type:
                  - string
                  - 'null'
                  description: The id of the dataset of predictions.
                error:
                  oneOf:
                  - $ref: '#/components/schemas/Problem'
                  - type: 'null'
                created_at:
                  $ref: '#/components/schemas/Time'
                finished_at:
                  oneOf:
                  - $ref: '#/components/schemas/Time'
                  - type: 'null'
        next_cursor:
          type:
          - string
          - 'null'
          description: '`null` on the last page.'
    Page_Schedule:
      type: object
      required:
      - items
      - next_cursor
      properties:
        items:
          type: array
          items:
            type: object
            description: 'Steps that run in this order at each tick: `import`, `job`, `score` and `prune`.'
            required:
            - name
            - cron
            properties:
              name:
                type: string
              cron:
                type: string
                description: Minute, hour, day, month and weekday, or a word such as `@daily`. A sixth field in front is the second.
              timezone:
                type: string
                description: The zone whose clock `cron` is read on.
              import:
                oneOf:
                - $ref: '#/components/schemas/ImportRequest'
                - type: 'null'
              job:
                type:
                - object
                - 'null'
                description: A request as for `POST /v1/jobs`. Without `dataset`, it trains on what was imported.
                additionalProperties: {}
                propertyNames:
                  type: string
              score:
                oneOf:
                - $ref: '#/components/schemas/Scoring'
                - type: 'null'
              prune:
                oneOf:
                - $ref: '#/components/schemas/PruneRule'
                - type: 'null'
              paused:
                type:
                - boolean
                - 'null'
                description: A paused schedule runs only on request. If a `PUT` leaves this out, it stays as it is.
              next_run_at:
                oneOf:
                - $ref: '#/components/schemas/Time'
                  description: '`null` while it is paused.'
                - type: 'null'
                readOnly: true
              last_run:
                oneOf:
                - $ref: '#/components/schemas/Run'
                - type: 'null'
                readOnly: true
              created_at:
                oneOf:
                - $ref: '#/components/schemas/Time'
                - type: 'null'
                readOnly: true
            additionalProperties: false
            example:
              name: weekly-price
              cron: 0 3 * * MON
              timezone: Europe/Berlin
              import:
                source: dwh
                query: SELECT * FROM houses
                name: houses
              job:
                target: price
                model: price
                promote: if_better
        next_cursor:
          type:
          - string
          - 'null'
          description: '`null` on the last page.'
    Page_Source:
      type: object
      required:
      - items
      - next_cursor
      properties:
        items:
          type: array
          items:
            type: object
            description: A source, without its address.
            required:
            - name
            - kind
            properties:
              name:
                type: string
              kind:
                $ref: '#/components/schemas/SourceKind'
                description: '`s3` takes a `path`, and the others a `query`.'
        next_cursor:
          type:
          - string
          - 'null'
          description: '`null` on the last page.'
    Page_VersionSummary:
      type: object
      required:
      - items
      - next_cursor
      properties:
        items:
          type: array
          items:
            allOf:
            - $ref: '#/components/schemas/ModelIdentity'
            - $ref: '#/components/schemas/ReportSummary'
        next_cursor:
          type:
          - string
          - 'null'
          description: '`null` on the last page.'
    Page_Webhook:
      type: object
      required:
      - items
      - next_cursor
      properties:
        items:
          type: array
          items:
            type: object
            required:
            - id
            - url
            - events
            - paused
            - created_at
            properties:
              id:
                type: string
              url:
                type: string
                description: Without any user and password.
              events:
                type: array
                items:
                  $ref: '#/components/schemas/EventType'
              paused:
                type: boolean
                description: While it is paused, nothing is sent to it, and new events pass it by.
              secret:
                type:
                - string
                - 'null'
                description: What its messages are signed with. Only the answer that creates the webhook has it.
              created_at:
                $ref: '#/components/schemas/Time'
        next_cursor:
          type:
          - string
          - 'null'
          description: '`null` on the last page.'
    Parameter:
      type: object
      description: One of an algorithm's `params`.
      required:
      - name
      - help
      - schema
      - default
      properties:
        name:
          type: string
        label:
          type:
          - string
          - 'null'
          description: A name for a form, where `name` would not do.
        help:
          type: string
        schema:
          description: The JSON Schema of its type.
        default:
          description: '`null` where it depends on the data or on other parameters, as `help` then says.'
        allowed:
          type:
          - string
          - 'null'
          description: The numbers that it takes, in words.
    Plot:
      type: object
      description: A plot that can be fetched as `NAME.svg` or `NAME.json`.
      required:
      - name
      - title
      properties:
        name:
          type: string
        title:
          type: string
    Plots:
      type: object
      required:
      - items
      properties:
        items:
          type: array
          items:
            $ref: '#/components/schemas/Plot'
    Point:
      type: object
      description: The cost after one iteration. Iteration 0 is the starting cost.
      required:
      - iteration
      - cost
      properties:
        iteration:
          type: integer
          format: int64
          minimum: 0
        cost:
          type: number
          format: double
        validation_cost:
          type:
          - number
          - 'null'
          format: double
        theta:
          type:
          - array
          - 'null'
          items:
            type: number
            format: double
          description: The parameters on the scaled features, intercept first. Only small models carry them.
    PredictionReply:
      type: object
      description: The answer to a prediction. Each list has one entry per row.
      required:
      - model
      - version
      - predictions
      properties:
        model:
          type: string
        version:
          type: integer
          format: int64
          minimum: 0
        predictions:
          type: array
          items: {}
          description: |-
            A number, a class as it stood in the data, a cluster from 0, an array of components, or
            whether the row is flagged as an anomaly.
        probabilities:
          type:
          - array
          - 'null'
          items:
            type: object
            additionalProperties:
              type: number
              format: double
            propertyNames:
              type: string
          description: By class, or by a mixture's cluster. With `top`, only the likeliest, in that order.
        intervals:
          type:
          - array
          - 'null'
          items:
            type: array
            items:
              type: number
              format: double
          description: '`[low, high]`'
        explanations:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/Explanation'
        log_density:
          type:
          - array
          - 'null'
          items:
            type: number
            format: double
          description: A mixture's log density in the data's units. A low one marks an unusual row.
        scores:
          type:
          - array
          - 'null'
          items:
            type: number
            format: double
          description: 'For anomalies: the higher, the stranger the row.'
        percentiles:
          type:
          - array
          - 'null'
          items:
            type: number
            format: double
          description: 'For anomalies: the percentage of training rows that score lower.'
        warnings:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/Warning'
      example:
        model: price
        version: 1
        predictions:
        - 293081.46
    Problem:
      type: object
      description: An error, as RFC 9457 describes it.
      required:
      - status
      - title
      - detail
      - code
      properties:
        status:
          type: integer
          format: int32
          description: The HTTP status that goes with `code`.
          minimum: 0
        title:
          type: string
        detail:
          type: string
          description: What was given, and what is allowed.
        code:
          $ref: '#/components/schemas/Code'
        field:
          type:
          - string
          - 'null'
          description: The request field or query parameter at fault, such as `params.lambda`.
        row:
          type:
          - integer
          - 'null'
          format: int64
          description: The data row at fault, counted from 1 without the header.
          minimum: 0
        column:
          type:
          - string
          - 'null'
    Profile:
      type: object
      description: A summary of one column. The figures of a date column are seconds since 1970 on its clock.
      required:
      - name
      - type
      - missing
      properties:
        name:
          type: string
        type:
          $ref: '#/components/schemas/ColumnType'
        missing:
          type: integer
          format: int64
          description: The number of gaps, unread cells included.
          minimum: 0
        unused:
          oneOf:
          - $ref: '#/components/schemas/Unused'
          - type: 'null'
        distinct:
          type:
          - integer
          - 'null'
          format: int64
          description: The number of different values, or `null` when there are too many to count.
          minimum: 0
        min:
          type:
          - number
          - 'null'
          format: double
        max:
          type:
          - number
          - 'null'
          format: double
        mean:
          type:
          - number
          - 'null'
          format: double
        sd:
          type:
          - number
          - 'null'
          format: double
          description: The sample standard deviation.
        earliest:
          type:
          - string
          - 'null'
          description: The earliest date, as text.
        latest:
          type:
          - string
          - 'null'
        whole:
          type: boolean
          description: Whether all are whole numbers.
        in_order:
          type: boolean
          description: Whether the dates never fall, or never rise, from row to row.
        histogram:
          type: array
          items:
            $ref: '#/components/schemas/Bin'
        levels:
          type: array
          items:
            $ref: '#/components/schemas/LevelCount'
          description: The commonest levels of a category.
        suspected_missing:
          type:
          - number
          - 'null'
          format: double
          description: A value such as -999 that seems to stand for a gap.
        unread:
          type:
          - integer
          - 'null'
          format: int64
          description: How many cells of a number or date column were something else, and became gaps.
          minimum: 0
        unread_cells:
          type: array
          items:
            $ref: '#/components/schemas/UnreadCell'
          description: The first of those cells.
    Progress:
      type: object
      description: How far a job has come.
      required:
      - fraction
      - stage
      properties:
        fraction:
          type: number
          format: double
          description: From 0 to 1. It never falls within an attempt.
        stage:
          type: string
          description: What the job is doing, in a word or two.
        iteration:
          type:
          - integer
          - 'null'
          format: int64
          description: The latest iteration of the final fit.
          minimum: 0
        cost:
          type:
          - number
          - 'null'
          format: double
        rows:
          type:
          - integer
          - 'null'
          format: int64
          description: The rows that an import has received from a database, or that have been scored.
          minimum: 0
        seconds_left:
          type:
          - number
          - 'null'
          format: double
          description: An estimate from the pace so far, while the job runs.
    Project:
      type: object
      required:
      - name
      - created_at
      properties:
        name:
          type: string
        created_at:
          oneOf:
          - $ref: '#/components/schemas/Time'
            description: '`null` for `default`, which always exists.'
          - type: 'null'
    ProjectRequest:
      type: object
      required:
      - name
      properties:
        name:
          type: string
      additionalProperties: false
      example:
        name: marketing
    Promote:
      oneOf:
      - type: boolean
      - type: string
        enum:
        - if_better
    PruneRule:
      type: object
      description: What a run that succeeds deletes of that which the schedule's runs have made.
      properties:
        keep_versions:
          type:
          - integer
          - 'null'
          format: int32
          description: How many of the newest versions stay. So does each that has an alias.
          maximum: 100
          minimum: 1
        keep_datasets:
          type:
          - integer
          - 'null'
          format: int32
          description: |-
            How many of the newest imports stay, and as many scored datasets. So does each that a
            version with an alias was trained on.
          maximum: 100
          minimum: 1
      additionalProperties: false
    Quote:
      type: string
      description: How a quote is written inside a quoted cell.
      enum:
      - double
      - backslash
      - none
    ReadAs:
      type: object
      description: How a file was read. What does not apply to the file is left out.
      properties:
        format:
          $ref: '#/components/schemas/Format'
          default: csv
        gzip:
          type: boolean
          default: false
        zip:
          type: boolean
          description: Whether the table was in a zip archive.
          default: false
        encoding:
          type:
          - string
          - 'null'
          default: null
        delimiter:
          oneOf:
          - $ref: '#/components/schemas/Delimiter'
          - type: 'null'
          default: null
        quoting:
          oneOf:
          - $ref: '#/components/schemas/Quote'
          - type: 'null'
          default: null
        header:
          type:
          - boolean
          - 'null'
          default: null
        header_rows:
          type:
          - integer
          - 'null'
          description: Given where the header has several rows.
          default: null
          minimum: 0
        skip_rows:
          type:
          - integer
          - 'null'
          default: null
          minimum: 0
        units_row:
          type:
          - boolean
          - 'null'
          default: null
        totals_row:
          type:
          - boolean
          - 'null'
          default: null
        decimal:
          oneOf:
          - $ref: '#/components/schemas/Decimal'
            description: Left out if columns differ in it.
          - type: 'null'
          default: null
        date_order:
          oneOf:
          - $ref: '#/components/schemas/DateOrder'
            description: Left out if columns differ in it.
          - type: 'null'
          default: null
        timezone:
          type:
          - string
          - 'null'
          description: The parameter, if it was given.
          default: null
        missing:
          type: array
          items:
            type: string
          description: The values that stand for a gap, beyond the usual words.
          default: []
        gap_words:
          type: array
          items:
            type: string
          description: What stood in number and date columns, and became gaps. In later rows it does so too.
          default: []
        units:
          type: object
          description: The currency, percent sign or unit that was written beside a column's numbers.
          default: {}
          additionalProperties:
            type: string
          propertyNames:
            type: string
        types:
          type:
          - string
          - 'null'
          description: The parameter as it was given.
          default: null
        sheet:
          type:
          - string
          - 'null'
          default: null
        sheets:
          type: array
          items:
            type: string
          description: A workbook's sheets that are not hidden, in the order in which `sheet` counts them.
          default: []
        hidden_sheets:
          type: array
          items:
            type: string
          description: These are read only when `sheet` names one.
          default: []
        variables:
          type:
          - string
          - 'null'
          default: null
        sample_rate:
          type:
          - integer
          - 'null'
          format: int32
          description: Of a WAV file, in hertz.
          default: null
          minimum: 0
        columns:
          type:
          - object
          - 'null'
          description: |-
            How each column was read. Past 100 columns, those with nothing to show but a guessed type
            are left out. Datasets and models of release 0.1.0 lack the field, and keep its rules.
          default: null
          additionalProperties:
            $ref: '#/components/schemas/ColumnOptions'
          propertyNames:
            type: string
    Readiness:
      type: object
      required:
      - ready
      properties:
        name:
          type:
          - string
          - 'null'
          description: The model's, if one was asked about.
        ready:
          type: boolean
    Reason:
      type: object
      description: A column that makes a row strange.
      required:
      - column
      - value
      - message
      properties:
        column:
          type: string
          description: An input, or a feature that is derived from some.
        value:
          description: The row's own; `null` for a gap. A long text is cut short.
        usual:
          description: |-
            `[low, high]` for a number or a date, or a list of levels. It is left out where the value is
            odd only in combination, and for a key that may not read the report.
        message:
          type: string
          description: All of that in a sentence.
    RecommendReport:
      type: object
      required:
      - user
      - item
      - users
      - items
      - interactions
      properties:
        user:
          type: string
          description: The columns, as the request named them.
        item:
          type: string
        time:
          type:
          - string
          - 'null'
        weights:
          type:
          - string
          - 'null'
        users:
          type: integer
          minimum: 0
        items:
          type: integer
          minimum: 0
        interactions:
          type: integer
          description: The different pairs of a user and an item.
          minimum: 0
        liked_from:
          type:
          - number
          - 'null'
          format: double
          description: 'For ratings: an item counts as liked from this one, the mean.'
        held_out:
          oneOf:
          - $ref: '#/components/schemas/HeldOutInteractions'
            description: Which interactions `metrics.validation` was measured on.
          - type: 'null'
        hits_by_rank:
          type: array
          items:
            type: number
            format: double
          description: 'For each of a list''s ten places: the share of users whose item there was a held-out one.'
        popular_hits_by_rank:
          type: array
          items:
            type: number
            format: double
          description: The same for the most popular items.
        rating_trials:
          type: array
          items:
            $ref: '#/components/schemas/LeaderboardEntry'
          description: The settings that were tried for predicting ratings, the best first.
    Recommendation:
      type: object
      required:
      - item
      - score
      properties:
        item:
          description: 'Its id, as it stood in the data: a number or a string.'
        score:
          type: number
          format: double
          description: |-
            Higher is better. Scores compare within one list. For the popular items, it is the share of
            users who have the item.
        rating:
          type:
          - number
          - 'null'
          format: double
          description: 'For a model of ratings: the predicted one.'
    Recommendations:
      type: object
      required:
      - model
      - version
      - items
      properties:
        model:
          type: string
        version:
          type: integer
          format: int64
          minimum: 0
        items:
          type: array
          items:
            $ref: '#/components/schemas/Recommendation'
          description: The best first.
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/Warning'
          description: Present if the user or an item is one that training lacked.
    ReplyParameters:
      type: object
      required:
      - warnings
      properties:
        warnings:
          type: string
          description: The warnings of the native route, as a JSON array in a string.
    Report:
      allOf:
      - $ref: '#/components/schemas/Settings'
      - type: object
        required:
        - task
        - inputs
        - rows
        - converged
        - iterations
        - metrics
        - diagnosis
        - warnings
        properties:
          task:
            $ref: '#/components/schemas/Task'
          target:
            type:
            - string
            - 'null'
          loss:
            oneOf:
            - $ref: '#/components/schemas/Loss'
              description: What a regression was fitted and is judged by. One that does not say has `squared`.
            - type: 'null'
          quantile:
            type:
            - number
            - 'null'
            format: double
          power:
            type:
            - number
            - 'null'
            format: double
          exposure:
            type:
            - string
            - 'null'
            description: The input that multiplies the predicted rate.
          monotone:
            type: object
            description: The inputs along which predictions only rise or only fall.
            additionalProperties:
              $ref: '#/components/schemas/Direction'
            propertyNames:
              type: string
          classes:
            type:
            - array
            - 'null'
            items: {}
            description: As they stood in the data, in sorted order.
          positive: {}
          threshold:
            type:
            - number
            - 'null'
            format: double
          sharpness:
            type:
            - number
            - 'null'
            format: double
            description: The power that calibrates the probabilities, after any `coefficients`. Above 1 it makes them surer.
          costs:
            oneOf:
            - $ref: '#/components/schemas/Costs'
              description: The costs of mistakes that `threshold` was chosen by.
            - type: 'null'
          inherited:
            type: array
            items:
              type: string
            description: The fields that its job took from the name's default version.
          inputs:
            type: array
            items:
              $ref: '#/components/schemas/ModelInput'
            description: The columns that a prediction needs.
          rows:
            type: integer
            description: The rows that the model was fitted on.
            minimum: 0
          converged:
            type: boolean
          iterations:
            type: integer
            description: Of a blend, those of all its members.
            minimum: 0
          cost:
            type:
            - number
            - 'null'
            format: double
            description: The objective at the end of the final fit. A blend has none, but its members do.
          metrics:
            $ref: '#/components/schemas/Metrics'
          validation:
            oneOf:
            - $ref: '#/components/schemas/Validated'
              description: How `metrics.validation` was measured.
            - type: 'null'
          coefficients:
            type: array
            items:
              $ref: '#/components/schemas/Coefficient'
          rating_table:
            type: array
            items:
              $ref: '#/components/schemas/Factor'
            description: 'For a linear model under `poisson`, `gamma` or `tweedie`: the factors whose product is the rate.'
          statistics:
            oneOf:
            - $ref: '#/components/schemas/Statistics'
            - type: 'null'
          clusters:
            type: array
            items:
              $ref: '#/components/schemas/Cluster'
          components:
            type: array
            items:
              $ref: '#/components/schemas/Component'
          anomaly:
            oneOf:
            - $ref: '#/components/schemas/AnomalyReport'
            - type: 'null'
          recommend:
            oneOf:
            - $ref: '#/components/schemas/RecommendReport'
            - type: 'null'
          forecast:
            oneOf:
            - $ref: '#/components/schemas/ForecastReport'
            - type: 'null'
          members:
            type: array
            items:
              $ref: '#/components/schemas/BlendMember'
            description: The parts of a `blend`.
          importance:
            type: array
            items:
              $ref: '#/components/schemas/Importance'
            description: The most important first.
          leaderboard:
            type: array
            items:
              $ref: '#/components/schemas/LeaderboardEntry'
            description: The best first.
          learning_curve:
            type: array
            items:
              $ref: '#/components/schemas/LearningPoint'
          diagnosis:
            type: array
            items:
              $ref: '#/components/schemas/Finding'
          warnings:
            type: array
            items:
              $ref: '#/components/schemas/Warning'
      description: What was fitted and how well it does. Lists that do not apply to the model are left out.
    ReportSummary:
      allOf:
      - $ref: '#/components/schemas/Settings'
      - type: object
        required:
        - task
        - rows
        - metrics
        properties:
          task:
            $ref: '#/components/schemas/Task'
          target:
            type:
            - string
            - 'null'
          rows:
            type: integer
            minimum: 0
          costs:
            oneOf:
            - $ref: '#/components/schemas/Costs'
            - type: 'null'
          metrics:
            $ref: '#/components/schemas/Metrics'
            description: Without the figures by class.
      description: The part of a report that lists show. It is small whatever the model's size.
    RequestedOutput:
      type: object
      required:
      - name
      properties:
        name:
          type: string
          example: predict
        parameters:
          oneOf:
          - $ref: '#/components/schemas/TensorParameters'
          - type: 'null'
    Row:
      type: object
      description: Cells by column name. A gap is `null`.
      additionalProperties: {}
      propertyNames:
        type: string
      example:
        size: 1650
        bedrooms: 3
    Rows:
      oneOf:
      - $ref: '#/components/schemas/Row'
      - type: array
        items:
          $ref: '#/components/schemas/Row'
    Run:
      allOf:
      - $ref: '#/components/schemas/RunDetails'
      - type: object
        required:
        - id
        - schedule
        - status
        - step
        - due_at
        - dataset
        - model
        - scores
        - error
        - created_at
        - finished_at
        properties:
          id:
            type: string
          schedule:
            type: string
          status:
            $ref: '#/components/schemas/JobStatus'
            description: '`running`, `succeeded`, `failed` or `cancelled`.'
          step:
            $ref: '#/components/schemas/RunStep'
            description: The step that is under way, or at which the run ended.
          due_at:
            oneOf:
            - $ref: '#/components/schemas/Time'
              description: The tick that it is for; `null` if it was asked for.
            - type: 'null'
          dataset:
            type:
            - string
            - 'null'
            description: The id of the imported dataset.
          model:
            oneOf:
            - $ref: '#/components/schemas/JobModel'
              description: The version that it trained.
            - type: 'null'
          scores:
            type:
            - string
            - 'null'
            description: The id of the dataset of predictions.
          error:
            oneOf:
            - $ref: '#/components/schemas/Problem'
            - type: 'null'
          created_at:
            $ref: '#/components/schemas/Time'
          finished_at:
            oneOf:
            - $ref: '#/components/schemas/Time'
            - type: 'null'
    RunDetails:
      type: object
      properties:
        jobs:
          type: array
          items:
            type: string
          description: The ids of its jobs so far, in order.
          default: []
        promoted:
          type: boolean
          description: Whether the alias `default` moved to the new version.
          default: false
        promotion:
          type:
          - string
          - 'null'
          description: For `if_better`, why it moved or stayed.
          default: null
        pruned:
          type: array
          items:
            type: string
          description: 'What it deleted: versions as `name@version`, and datasets by id.'
          default: []
    RunStep:
      type: string
      description: A run's steps, in their order.
      enum:
      - start
      - import
      - train
      - score
      - prune
    Scaled:
      type: object
      description: A coefficient as the solver saw it, on the feature (value − centre) / scale.
      required:
      - theta
      - centre
      - scale
      properties:
        theta:
          type: number
          format: double
        gradient:
          type:
          - number
          - 'null'
          format: double
          description: The derivative of the cost by `theta`. An SVM's cost has a corner there, and so has none.
        centre:
          type: number
          format: double
        scale:
          type: number
          format: double
    Scaling:
      type: string
      description: How number features are brought to a common size.
      enum:
      - standard
      - range
      - none
    Schedule:
      type: object
      description: 'Steps that run in this order at each tick: `import`, `job`, `score` and `prune`.'
      required:
      - name
      - cron
      properties:
        name:
          type: string
        cron:
          type: string
          description: Minute, hour, day, month and weekday, or a word such as `@daily`. A sixth field in front is the second.
        timezone:
          type: string
          description: The zone whose clock `cron` is read on.
        import:
          oneOf:
          - $ref: '#/components/schemas/ImportRequest'
          - type: 'null'
        job:
          type:
          - object
          - 'null'
          description: A request as for `POST /v1/jobs`. Without `dataset`, it trains on what was imported.
          additionalProperties: {}
          propertyNames:
            type: string
        score:
          oneOf:
          - $ref: '#/components/schemas/Scoring'
          - type: 'null'
        prune:
          oneOf:
          - $ref: '#/components/schemas/PruneRule'
          - type: 'null'
        paused:
          type:
          - boolean
          - 'null'
          description: A paused schedule runs only on request. If a `PUT` leaves this out, it stays as it is.
        next_run_at:
          oneOf:
          - $ref: '#/components/schemas/Time'
            description: '`null` while it is paused.'
          - type: 'null'
          readOnly: true
        last_run:
          oneOf:
          - $ref: '#/components/schemas/Run'
          - type: 'null'
          readOnly: true
        created_at:
          oneOf:
          - $ref: '#/components/schemas/Time'
          - type: 'null'
          readOnly: true
      additionalProperties: false
      example:
        name: weekly-price
        cron: 0 3 * * MON
        timezone: Europe/Berlin
        import:
          source: dwh
          query: SELECT * FROM houses
          name: houses
        job:
          target: price
          model: price
          promote: if_better
    Scope:
      type: string
      description: What a key may do. Each scope includes those before it.
      enum:
      - predict
      - train
      - admin
    ScoreRequest:
      type: object
      description: The request of a job that predicts the rows of an imported file into a dataset.
      required:
      - dataset
      - model
      - name
      - score
      - options
      properties:
        dataset:
          type: string
          description: The id of the imported dataset.
        model:
          type: string
        name:
          type: string
          description: The name of the dataset to make.
        score:
          $ref: '#/components/schemas/Scoring'
          description: As the schedule states it.
        options:
          type: object
          description: The options that the file was imported with.
          additionalProperties: {}
          propertyNames:
            type: string
    Scores:
      type: object
      description: A figure that does not apply is left out; one that is undefined is `null`.
      required:
      - rows
      properties:
        rows:
          type: integer
          description: The rows that were scored.
          minimum: 0
        loss:
          type:
          - number
          - 'null'
          format: double
          description: |-
            What the model was fitted and is judged by: the RMSE, mean absolute error, mean pinball loss,
            mean deviance or log loss. For anomalies it is 1 less `auc`, and for recommendations without
            ratings 1 less `ndcg`.
        rmse:
          type:
          - number
          - 'null'
          format: double
        mae:
          type:
          - number
          - 'null'
          format: double
        r2:
          type:
          - number
          - 'null'
          format: double
        mase:
          type:
          - number
          - 'null'
          format: double
          description: |-
            For forecasts, and then also `loss`: each series' mean absolute error over that of repeating
            the last season in its history, averaged over the series.
        wape:
          type:
          - number
          - 'null'
          format: double
          description: 'The weighted error: the sum of the absolute errors over that of the absolute values.'
        bias:
          type:
          - number
          - 'null'
          format: double
          description: The same with the errors' signs. Above 0, the forecasts were too high.
        within_interval:
          type:
          - number
          - 'null'
          format: double
          description: The share of the values that lay within their 90% interval.
        accuracy:
          type:
          - number
          - 'null'
          format: double
        balanced_accuracy:
          type:
          - number
          - 'null'
          format: double
          description: The mean of the classes' recalls.
        log_loss:
          type:
          - number
          - 'null'
          format: double
        auc:
          type:
          - number
          - 'null'
          format: double
          description: |-
            The area under the ROC curve. Like `pr_auc`, `precision`, `recall` and `f1`, it is the
            positive class's, or the mean over more than two classes.
        pr_auc:
          type:
          - number
          - 'null'
          format: double
          description: The area under the precision-recall curve, as average precision.
        ndcg:
          type:
          - number
          - 'null'
          format: double
          description: |-
            For recommendations: the discounted gain of a user's top ten, over the best possible one.
            `precision` and `recall` are then those of the top ten too.
        hit_rate:
          type:
          - number
          - 'null'
          format: double
          description: The share of users whose top ten has a held-out item.
        coverage:
          type:
          - number
          - 'null'
          format: double
          description: The share of the items that are in some user's top ten.
        precision:
          type:
          - number
          - 'null'
          format: double
        recall:
          type:
          - number
          - 'null'
          format: double
        f1:
          type:
          - number
          - 'null'
          format: double
        flagged:
          type:
          - number
          - 'null'
          format: double
          description: 'For anomalies: the share of the rows that are flagged, and the number of known cases.'
        cases:
          type:
          - number
          - 'null'
          format: double
        expected_cost:
          type:
          - number
          - 'null'
          format: double
          description: 'With `costs`: what the mistakes cost for each row, on average.'
        inertia:
          type:
          - number
          - 'null'
          format: double
          description: The sum of squared distances to the centres, on the scaled features.
        log_likelihood:
          type:
          - number
          - 'null'
          format: double
          description: The sum over all rows, in the data's units.
        explained_variance_ratio:
          type:
          - number
          - 'null'
          format: double
          description: The share of the scaled features' variance that the components keep.
        confusion:
          type: array
          items:
            type: array
            items:
              type: integer
              format: int64
              minimum: 0
          description: 'Counts of rows: one list per actual class, by predicted class.'
        per_class:
          type: array
          items:
            $ref: '#/components/schemas/ClassScores'
    Scoring:
      type: object
      description: How a schedule predicts its imported rows into a dataset.
      properties:
        model:
          type:
          - string
          - 'null'
          description: A model's `ref`. By default it is the job's model, at the version that `default` then means.
        name:
          type:
          - string
          - 'null'
          description: The new dataset's name; by default `DATASET-scored`.
        intervals:
          type:
          - number
          - 'null'
          format: double
          description: As for `predict`, like `explain`, `threshold` and `top`.
        explain:
          type:
          - boolean
          - 'null'
        threshold:
          type:
          - number
          - 'null'
          format: double
        top:
          type:
          - integer
          - 'null'
          minimum: 0
      additionalProperties: false
    Series:
      type: object
      description: Points as two lists of the same length.
      required:
      - x
      - y
      properties:
        x:
          type: array
          items:
            type: number
            format: double
        y:
          type: array
          items:
            type: number
            format: double
    SeriesScores:
      type: object
      required:
      - series
      - metrics
      - baseline
      properties:
        series:
          type: object
          additionalProperties: {}
          propertyNames:
            type: string
        metrics:
          $ref: '#/components/schemas/Scores'
          description: Of a series that is too short to be backtested, `rows` is 0.
        baseline:
          $ref: '#/components/schemas/Scores'
          description: Seasonal naive's.
    ServerMetadata:
      type: object
      required:
      - name
      - version
      - extensions
      properties:
        name:
          type: string
        version:
          type: string
        extensions:
          type: array
          items:
            type: string
    Settings:
      type: object
      description: The settings of one fit.
      required:
      - algorithm
      - params
      properties:
        algorithm:
          $ref: '#/components/schemas/Algorithm'
        params:
          type: object
          description: The values really used.
          additionalProperties: {}
          propertyNames:
            type: string
        degree:
          type:
          - integer
          - 'null'
          format: int32
          minimum: 0
        knots:
          type:
          - integer
          - 'null'
          format: int32
          minimum: 0
        generate:
          type: boolean
        scaling:
          oneOf:
          - $ref: '#/components/schemas/Scaling'
          - type: 'null'
        target_transform:
          oneOf:
          - $ref: '#/components/schemas/TargetTransform'
          - type: 'null'
        exclude:
          type: array
          items:
            type: string
          description: Text columns that `auto` kept from this fit.
    ShareSource:
      type: string
      enum:
      - default
      - request
      - known_cases
    Source:
      type: object
      description: A source, without its address.
      required:
      - name
      - kind
      properties:
        name:
          type: string
        kind:
          $ref: '#/components/schemas/SourceKind'
          description: '`s3` takes a `path`, and the others a `query`.'
    SourceKind:
      type: string
      enum:
      - postgres
      - mysql
      - sqlite
      - s3
    SplitFrame:
      type: object
      required:
      - data
      properties:
        columns:
          type:
          - array
          - 'null'
          items: {}
          description: Without them, each row holds the model's inputs in order.
        index:
          type:
          - array
          - 'null'
          items: {}
        data:
          type: array
          items:
            type: array
            items: {}
    Statistics:
      type: object
      description: Figures of the whole fit, defined as in R's `lm`, `glm` and `multinom`.
      required:
      - df_model
      - df_residual
      properties:
        df_model:
          type: integer
          description: The independent parameters, without intercepts.
          minimum: 0
        df_residual:
          type: integer
          minimum: 0
        log_likelihood:
          type:
          - number
          - 'null'
          format: double
        aic:
          type:
          - number
          - 'null'
          format: double
        bic:
          type:
          - number
          - 'null'
          format: double
        residual_sd:
          type:
          - number
          - 'null'
          format: double
          description: This and the next four are for least squares.
        r2:
          type:
          - number
          - 'null'
          format: double
          description: Without an intercept it is measured about zero, not about the mean.
        adjusted_r2:
          type:
          - number
          - 'null'
          format: double
        f_statistic:
          type:
          - number
          - 'null'
          format: double
        f_p_value:
          type:
          - number
          - 'null'
          format: double
        deviance:
          type:
          - number
          - 'null'
          format: double
          description: This and the next are for classes, and for the Poisson, gamma and Tweedie losses.
        null_deviance:
          type:
          - number
          - 'null'
          format: double
        dispersion:
          type:
          - number
          - 'null'
          format: double
          description: |-
            Pearson's χ² over `df_residual`, for those three losses. Poisson's standard errors take it to
            be 1.
    StepScores:
      type: object
      required:
      - step
      - metrics
      - baseline
      properties:
        step:
          type: integer
          description: 1 is the next period.
          minimum: 0
        metrics:
          $ref: '#/components/schemas/Scores'
        baseline:
          $ref: '#/components/schemas/Scores'
          description: Seasonal naive's.
    StrangeRow:
      type: object
      description: One of the strangest training rows.
      required:
      - row
      - score
      - percentile
      - flagged
      - reasons
      properties:
        row:
          type: integer
          format: int64
          description: Counted from 1.
          minimum: 0
        ids:
          type: object
          description: Its cells in the columns that identify rows.
          additionalProperties:
            type: string
          propertyNames:
            type: string
        score:
          type: number
          format: double
        percentile:
          type: number
          format: double
          description: The percentage of training rows that score lower.
        flagged:
          type: boolean
        known:
          type:
          - boolean
          - 'null'
          description: True for a known case, and false for a row that the target marks as ordinary.
        reasons:
          type: array
          items:
            $ref: '#/components/schemas/Reason'
          description: Empty unless it is flagged or among the strangest tenth.
    TargetTransform:
      type: string
      description: Predictions and metrics stay in the target's units either way.
      enum:
      - none
      - log
    Task:
      type: string
      enum:
      - regression
      - classification
      - clustering
      - decomposition
      - forecast
      - anomaly
      - recommend
    TensorMetadata:
      type: object
      required:
      - name
      - datatype
      - shape
      - parameters
      properties:
        name:
          type: string
        datatype:
          $ref: '#/components/schemas/Datatype'
        shape:
          type: array
          items:
            type: integer
            format: int64
          description: -1 stands for the number of rows.
        parameters:
          $ref: '#/components/schemas/OutputParameters'
    TensorParameters:
      type: object
      description: The parameters of a request, an input or an output. Others are passed over.
      properties:
        content_type:
          type:
          - string
          - 'null'
          description: The name of an MLServer codec. An input of `pd_json` has each cell written as JSON.
        binary_data_size:
          type:
          - integer
          - 'null'
          description: 'Of an input: how many of the bytes after the JSON are its data.'
          minimum: 0
        binary_data:
          type:
          - boolean
          - 'null'
          description: 'Of an output: whether it is answered as bytes.'
        binary_data_output:
          type:
          - boolean
          - 'null'
          description: 'Of a request: whether outputs are answered as bytes, unless they say otherwise.'
        threshold:
          type:
          - number
          - 'null'
          format: double
          description: 'Of a request: the probability from which the positive one of two classes is predicted.'
    Time:
      type: string
      format: date-time
      description: An RFC 3339 time in UTC.
      examples:
      - 2027-01-01T09:30:00.000000Z
    Timings:
      type: object
      description: Seconds spent. Each is `null` until it is known.
      properties:
        queued_s:
          type:
          - number
          - 'null'
          format: double
          description: From submission to the first start.
        loading_s:
          type:
          - number
          - 'null'
          format: double
          description: Fetching and verifying the data, and waiting for memory.
        training_s:
          type:
          - number
          - 'null'
          format: double
        total_s:
          type:
          - number
          - 'null'
          format: double
          description: From submission to the end.
    Unmarked:
      type: string
      description: What an amount without `CR` or `DR` is. A debit is negative.
      enum:
      - credit
      - debit
    UnreadCell:
      type: object
      required:
      - row
      - value
      properties:
        row:
          type: integer
          format: int64
          description: Counted from 1 without the header.
          minimum: 0
        value:
          type: string
    Unused:
      type: string
      description: Why a column is left out of models unless it is named.
      enum:
      - identifier
      - constant
      - empty
    UnusualPeriod:
      type: object
      required:
      - series
      - time
      - actual
      - prediction
      properties:
        series:
          type: object
          additionalProperties: {}
          propertyNames:
            type: string
        time: {}
        actual:
          type: number
          format: double
        prediction:
          type: number
          format: double
    Validated:
      type: object
      required:
      - method
      - folds
      - selection_score
      properties:
        method:
          $ref: '#/components/schemas/ValidationMethod'
        folds:
          type: integer
          minimum: 0
        ids:
          oneOf:
          - $ref: '#/components/schemas/Ids'
            description: Whether the score is for new ids or known ones, if the table has ids that repeat.
          - type: 'null'
        group_by:
          type:
          - string
          - 'null'
        order_by:
          type:
          - string
          - 'null'
        selection_score:
          type: boolean
          description: True when the same rows also chose among settings, so that the score flatters a little.
    Validation:
      type: object
      description: How the score is measured on rows that a fit has not seen.
      properties:
        method:
          oneOf:
          - $ref: '#/components/schemas/ValidationMethod'
            description: By default it follows from the other fields, or else from the table.
          - type: 'null'
        fraction:
          type:
          - number
          - 'null'
          format: double
          description: The share of rows in a holdout; 0.2 by default.
        folds:
          type:
          - integer
          - 'null'
          description: 5 by default.
          minimum: 0
        dataset:
          type:
          - string
          - 'null'
          description: A second dataset, which never joins the fit.
        group_by:
          type:
          - string
          - 'null'
          description: Rows with the same value in this column stay in one fold.
        order_by:
          type:
          - string
          - 'null'
          description: Rows are predicted only from those before them in this column.
      additionalProperties: false
    ValidationMethod:
      type: string
      enum:
      - auto
      - none
      - holdout
      - kfold
      - dataset
      - backtest
    Verdict:
      type: object
      required:
      - code
      - message
      properties:
        code:
          $ref: '#/components/schemas/VerdictCode'
        message:
          type: string
          description: The comparison in plain words.
    VerdictCode:
      type: string
      enum:
      - holds
      - worse
      - no_better_than_baseline
      - inconclusive
      - not_validated
    VersionNotes:
      allOf:
      - $ref: '#/components/schemas/Notes'
      - type: object
        required:
        - name
        - version
        properties:
          name:
            type: string
          version:
            type: integer
            format: int64
            minimum: 0
    VersionSummary:
      allOf:
      - $ref: '#/components/schemas/ModelIdentity'
      - $ref: '#/components/schemas/ReportSummary'
    Warning:
      type: object
      description: A decision that fitd took on the user's behalf.
      required:
      - code
      - message
      properties:
        code:
          type: string
        message:
          type: string
        column:
          type:
          - string
          - 'null'
    Webhook:
      type: object
      required:
      - id
      - url
      - events
      - paused
      - created_at
      properties:
        id:
          type: string
        url:
          type: string
          description: Without any user and password.
        events:
          type: array
          items:
            $ref: '#/components/schemas/EventType'
        paused:
          type: boolean
          description: While it is paused, nothing is sent to it, and new events pass it by.
        secret:
          type:
          - string
          - 'null'
          description: What its messages are signed with. Only the answer that creates the webhook has it.
        created_at:
          $ref: '#/components/schemas/Time'
    WebhookRequest:
      type: object
      required:
      - url
      properties:
        url:
          type: string
          description: An `http` or `https` URL on a public address, or on a host that the operator allows.
        events:
          type:
          - array
          - 'null'
          items:
            $ref: '#/components/schemas/EventType'
          description: By default all of them.
      additionalProperties: false
      example:
        url: https://example.com/hooks/fitd
        events:
        - schedule.failed
        - model.drifted
    Work:
      oneOf:
      - $ref: '#/components/schemas/JobRequest'
      - $ref: '#/components/schemas/ImportRequest'
      - $ref: '#/components/schemas/ScoreRequest'
      description: What a job is asked to do.
  responses:
    Conflict:
      description: The request is at odds with what is stored.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
          example:
            status: 409
            title: In conflict with what is stored
            detail: This Idempotency-Key was used for a different request; give each request its own.
            code: conflict
    Forbidden:
      description: The key's scope is too narrow, or the request came from another site's page.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
          example:
            status: 403
            title: Not allowed
            detail: This route needs a key of scope `train`, and this key's is `predict`.
            code: forbidden
    Internal:
      description: Stored data is damaged, or fitd has a fault.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
          example:
            status: 500
            title: Stored data is damaged
            detail: The stored file fails its checksum; upload it again.
            code: damaged
    Invalid:
      description: A field, parameter, column or cell cannot be used.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
          example:
            status: 422
            title: Invalid field or parameter
            detail: '`limit` is 0, but must be from 1 to 1000.'
            code: invalid_field
    Malformed:
      description: The path or the body could not be read.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
          example:
            status: 400
            title: The request could not be read
            detail: 'The body is not valid JSON: expected value at line 1 column 1.'
            code: malformed_request
    NotAcceptable:
      description: The answer has no form that `Accept` allows.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
          example:
            status: 406
            title: The answer has no such form
            detail: Only a model of `ica` or `pca` can answer with sound.
            code: not_acceptable
    NotFound:
      description: Something that the request names does not exist.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
          example:
            status: 404
            title: Not found
            detail: There is no model `prise`. Did you mean `price`?
            code: not_found
    Overloaded:
      description: Too much work is waiting. Try again after `Retry-After` seconds.
      headers:
        Retry-After:
          schema:
            type: string
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
          example:
            status: 429
            title: Too much work is waiting
            detail: Too many files are being received at once; try again shortly.
            code: overloaded
    StorageFull:
      description: The server's disk is full.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
          example:
            status: 507
            title: The storage is full
            detail: The server's disk is full. Nothing was stored; try again when there is room.
            code: storage_full
    Timeout:
      description: The body arrived too slowly.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
          example:
            status: 408
            title: The request arrived too slowly
            detail: The body stalled after 1.0 MiB; nothing of it was kept.
            code: timeout
    TooLarge:
      description: The body is past a limit.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
          example:
            status: 413
            title: Too large
            detail: The body has at least 9000000 bytes, but the limit here is 8.0 MiB.
            code: too_large
    Unauthorized:
      description: The key is missing or not known.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
          example:
            status: 401
            title: A valid key is needed
            detail: 'This server needs a key: send `Authorization: Bearer KEY`.'
            code: unauthorized
    Unavailable:
      description: The database or the blob store is away. Try again after `Retry-After` seconds.
      headers:
        Retry-After:
          schema:
            type: string
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
          example:
            status: 503
            title: Temporarily unavailable
            detail: The database is not answering; try again shortly.
            code: unavailable
    Unsupported:
      description: The body's format or encoding is not one that fitd reads.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
          example:
            status: 415
            title: Unsupported format
            detail: The Content-Encoding is "br", but must be `gzip` or `deflate`.
            code: unsupported_format
  securitySchemes:
    key:
      type: http
      scheme: bearer
      description: Not needed on a loopback server that has never had a key.
tags:
- name: datasets
  description: Tables, which never change once uploaded
- name: jobs
  description: Training, and imports that run in the background
- name: models
  description: Versions, aliases and predictions
- name: monitoring
  description: Live volume, drift and scores, and the predictions that are kept
- name: plots
  description: Pictures of a model or a job, and their numbers
- name: inference
  description: The Open Inference Protocol v2, as in KServe, Triton and MLServer
- name: kserve
  description: KServe's V1 protocol
- name: mlflow
  description: MLflow's scoring protocol
- name: schedules
  description: Importing, training and scoring by the clock
- name: webhooks
  description: Events, posted to your own server
- name: keys
  description: Who may do what
- name: projects
  description: Teams that share a server, and the log of changes
- name: operations
  description: Health and metrics
