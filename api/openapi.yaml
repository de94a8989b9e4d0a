openapi: 3.1.0
info:
  title: Credence
  version: 0.1.0
  summary: Bayesian normal and linear models over HTTP.
  description: |
    Send data and priors; get a summary of the posterior, or a stream of draws from it.
    The server holds every request to the schemas here, and refuses a field that they lack.

    A body is read as JSON when its `Content-Type` is `application/json`, ends in `+json`, is absent, or is
    curl's default, so `curl -d @request.json` works. Any body may have `Content-Encoding: gzip`. A whole number may be written as `1e6` or `4000.0`.
    Sizes have no maxima here, because they are the server's settings: a request over one gets a 413 that names it.
    A server that is busy answers 503 with `Retry-After`.
    Every reply has an `X-Request-Id`, which is the request's own if that is up to 128 letters, digits and `-_.:=+/`.
servers:
  - url: http://127.0.0.1:8080
security: [{}, {bearer: []}]
tags:
  - {name: inference, description: Posteriors from data and priors.}
  - {name: models, description: "Stored models, which learn from batches of data."}
  - {name: operations, description: "Probes, metrics and this document."}

paths:
  /v1/normal:
    post:
      operationId: summarizeNormal
      tags: [inference]
      summary: Summarise the posterior of a normal mean and variance
      description: The parameters are `mu`, `sigma` and `sigma2`. The reply's `posterior` can be sent back as the next `prior`.
      parameters:
        - $ref: "#/components/parameters/SummaryFormat"
        - $ref: "#/components/parameters/Deadline"
      requestBody: {$ref: "#/components/requestBodies/Normal"}
      responses:
        "200":
          description: The posterior in figures.
          headers:
            X-Request-Id: {$ref: "#/components/headers/RequestId"}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/NormalSummary"}
            text/plain:
              schema: {type: string, description: "Aligned tables, for a person to read."}
        "400": {$ref: "#/components/responses/BadRequest"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Unprocessable"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/normal/draws:
    post:
      operationId: drawNormal
      tags: [inference]
      summary: Stream draws of a normal mean and variance
      parameters:
        - $ref: "#/components/parameters/Format"
        - $ref: "#/components/parameters/Deadline"
      requestBody: {$ref: "#/components/requestBodies/Normal"}
      responses:
        "200": {$ref: "#/components/responses/Draws"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Unprocessable"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/normal/plot:
    post:
      operationId: plotNormal
      tags: [inference]
      summary: Plot the posterior of a normal mean and variance
      parameters:
        - $ref: "#/components/parameters/PlotKind"
        - $ref: "#/components/parameters/PlotFormat"
        - $ref: "#/components/parameters/Deadline"
      requestBody: {$ref: "#/components/requestBodies/Normal"}
      responses:
        "200": {$ref: "#/components/responses/Plot"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Unprocessable"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/regression:
    post:
      operationId: summarizeRegression
      tags: [inference]
      summary: Summarise the posterior of a linear model
      description: The parameters are the coefficients, then `sigma` and `sigma2` (one of each for a noise group, and none where the noise is known).
      parameters:
        - $ref: "#/components/parameters/SummaryFormat"
        - $ref: "#/components/parameters/Deadline"
      requestBody: {$ref: "#/components/requestBodies/Regression"}
      responses:
        "200":
          description: The posterior in figures.
          headers:
            X-Request-Id: {$ref: "#/components/headers/RequestId"}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/RegressionSummary"}
            application/x-ndjson:
              schema: {type: string, format: binary, description: "Under `by`: a `BatchAnswer` a line."}
            text/plain:
              schema: {type: string, description: "Aligned tables, for a person to read."}
        "400": {$ref: "#/components/responses/BadRequest"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Unprocessable"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/regression/draws:
    post:
      operationId: drawRegression
      tags: [inference]
      summary: Stream draws from the posterior of a linear model
      parameters:
        - $ref: "#/components/parameters/Format"
        - $ref: "#/components/parameters/Deadline"
      requestBody: {$ref: "#/components/requestBodies/Regression"}
      responses:
        "200": {$ref: "#/components/responses/Draws"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Unprocessable"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/regression/plot:
    post:
      operationId: plotRegression
      tags: [inference]
      summary: Plot the posterior of a linear model
      parameters:
        - $ref: "#/components/parameters/PlotKind"
        - $ref: "#/components/parameters/PlotFormat"
        - $ref: "#/components/parameters/PlotX"
        - $ref: "#/components/parameters/Deadline"
      requestBody: {$ref: "#/components/requestBodies/Regression"}
      responses:
        "200": {$ref: "#/components/responses/Plot"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Unprocessable"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/batch:
    post:
      operationId: batch
      tags: [inference]
      summary: Summarise many models
      description: |
        The whole body is read first. The models are then fitted on all cores, and their answers streamed in order.
        A line that fails gets its own status and problem, and the others go on.
      parameters:
        - $ref: "#/components/parameters/Deadline"
      requestBody:
        required: true
        content:
          application/x-ndjson:
            schema: {type: string, format: binary, description: A `BatchRequest` a line.}
            example: |
              {"id": "a", "path": "/v1/normal", "request": {"data": {"y": [5.1, 4.9, 5.6]}}}
              {"id": "b", "path": "/v1/normal", "request": {"data": {"y": [6.2, 6.6, 5.9]}}}
      responses:
        "200":
          description: An answer for each request.
          headers:
            X-Request-Id: {$ref: "#/components/headers/RequestId"}
          content:
            application/x-ndjson:
              schema: {type: string, format: binary, description: A `BatchAnswer` a line.}
        "413": {$ref: "#/components/responses/TooLarge"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/models:
    get:
      operationId: listModels
      tags: [models]
      summary: List the stored models, by name
      parameters:
        - {name: limit, in: query, description: The most on a page., schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
        - {name: after, in: query, description: "The last page's `next`.", schema: {type: string}}
      responses:
        "200":
          description: A page of models.
          headers:
            X-Request-Id: {$ref: "#/components/headers/RequestId"}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/ModelPage"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/models/{name}:
    put:
      operationId: putModel
      tags: [models]
      summary: Store a model, with or without first data
      description: |
        A `PUT` of the definition that the model has changes nothing. Another definition, or other first data, is a 409 unless
        `reset` or `keep_data` says what becomes of the data so far.
      parameters:
        - $ref: "#/components/parameters/Name"
        - $ref: "#/components/parameters/Reset"
        - $ref: "#/components/parameters/KeepData"
        - $ref: "#/components/parameters/IfMatch"
        - $ref: "#/components/parameters/IfNoneMatch"
        - $ref: "#/components/parameters/Deadline"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ModelRequest"}
            example:
              formula: reward ~ 0 + arm
              levels: {arm: [a, b, c]}
              prior:
                default: {mean: 0, sd: 10}
                sigma: {family: half_normal, scale: 5}
          multipart/form-data:
            schema: {$ref: "#/components/schemas/ModelUpload"}
            encoding:
              request: {contentType: application/json}
      responses:
        "200": {$ref: "#/components/responses/Model"}
        "201": {$ref: "#/components/responses/Model"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "409": {$ref: "#/components/responses/Conflict"}
        "412": {$ref: "#/components/responses/PreconditionFailed"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Unprocessable"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Problem"}
    get:
      operationId: getModel
      tags: [models]
      summary: Give a model's definition and its count of rows
      parameters:
        - $ref: "#/components/parameters/Name"
      responses:
        "200": {$ref: "#/components/responses/Model"}
        "404": {$ref: "#/components/responses/NoModel"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteModel
      tags: [models]
      summary: Delete a model, with its data and keys
      parameters:
        - $ref: "#/components/parameters/Name"
        - $ref: "#/components/parameters/IfMatch"
      responses:
        "204": {description: It is gone.}
        "404": {$ref: "#/components/responses/NoModel"}
        "412": {$ref: "#/components/responses/PreconditionFailed"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/models/{name}/observations:
    post:
      operationId: observe
      tags: [models]
      summary: Add a batch of data
      description: |
        A 200 means that the batch is durable. A batch that is refused changes nothing.
      parameters:
        - $ref: "#/components/parameters/Name"
        - $ref: "#/components/parameters/IdempotencyKey"
        - $ref: "#/components/parameters/Deadline"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ObservationsRequest"}
            example:
              data:
                rows: [{arm: a, reward: 1.2}, {arm: b, reward: 3.4}]
          multipart/form-data:
            schema: {$ref: "#/components/schemas/ObservationsUpload"}
            encoding:
              request: {contentType: application/json}
      responses:
        "200":
          description: The model has the batch.
          headers:
            X-Request-Id: {$ref: "#/components/headers/RequestId"}
            ETag: {$ref: "#/components/headers/ETag"}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Receipt"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "404": {$ref: "#/components/responses/NoModel"}
        "409": {$ref: "#/components/responses/Conflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Unprocessable"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/models/{name}/summary:
    post:
      operationId: summarizeModel
      tags: [models]
      summary: Summarise a stored model's posterior
      parameters:
        - $ref: "#/components/parameters/Name"
        - $ref: "#/components/parameters/SummaryFormat"
        - $ref: "#/components/parameters/Deadline"
      requestBody: {$ref: "#/components/requestBodies/StoredQuery"}
      responses:
        "200":
          description: The posterior in figures.
          headers:
            X-Request-Id: {$ref: "#/components/headers/RequestId"}
            ETag: {$ref: "#/components/headers/ETag"}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/RegressionSummary"}
            text/plain:
              schema: {type: string, description: "Aligned tables, for a person to read."}
        "400": {$ref: "#/components/responses/BadRequest"}
        "404": {$ref: "#/components/responses/NoModel"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Unprocessable"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/models/{name}/draws:
    post:
      operationId: drawModel
      tags: [models]
      summary: Stream draws from a stored model's posterior
      parameters:
        - $ref: "#/components/parameters/Name"
        - $ref: "#/components/parameters/Format"
        - $ref: "#/components/parameters/Deadline"
      requestBody: {$ref: "#/components/requestBodies/StoredQuery"}
      responses:
        "200": {$ref: "#/components/responses/Draws"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "404": {$ref: "#/components/responses/NoModel"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Unprocessable"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/models/{name}/plot:
    post:
      operationId: plotModel
      tags: [models]
      summary: Plot a stored model's posterior
      parameters:
        - $ref: "#/components/parameters/Name"
        - $ref: "#/components/parameters/PlotKind"
        - $ref: "#/components/parameters/PlotFormat"
        - $ref: "#/components/parameters/PlotX"
        - $ref: "#/components/parameters/Deadline"
      requestBody: {$ref: "#/components/requestBodies/StoredQuery"}
      responses:
        "200": {$ref: "#/components/responses/Plot"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "404": {$ref: "#/components/responses/NoModel"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Unprocessable"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/models/{name}/choose:
    post:
      operationId: choose
      tags: [models]
      summary: Choose a candidate by Thompson sampling
      description: |
        The choice is the row with the best expected response under one draw of the posterior. A level that the data lack takes its prior.
      parameters:
        - $ref: "#/components/parameters/Name"
        - $ref: "#/components/parameters/Deadline"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/ChoiceRequest"}
            example:
              candidates:
                rows: [{arm: a}, {arm: b}, {arm: c}]
              probabilities: true
      responses:
        "200":
          description: The choice.
          headers:
            X-Request-Id: {$ref: "#/components/headers/RequestId"}
            ETag: {$ref: "#/components/headers/ETag"}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Choice"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "404": {$ref: "#/components/responses/NoModel"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Unprocessable"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/models/{name}/export:
    get:
      operationId: exportModel
      tags: [models]
      summary: Give a whole model, for a backup or a move
      parameters:
        - $ref: "#/components/parameters/Name"
        - {name: keys, in: query, description: Whether to give its idempotency keys., schema: {type: boolean, default: true}}
      responses:
        "200":
          description: The model at one moment.
          headers:
            X-Request-Id: {$ref: "#/components/headers/RequestId"}
            ETag: {$ref: "#/components/headers/ETag"}
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Export"}
        "404": {$ref: "#/components/responses/NoModel"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Problem"}
  /v1/models/{name}/import:
    post:
      operationId: importModel
      tags: [models]
      summary: Store a model that was exported
      parameters:
        - $ref: "#/components/parameters/Name"
        - $ref: "#/components/parameters/Reset"
        - $ref: "#/components/parameters/IfMatch"
        - $ref: "#/components/parameters/Deadline"
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Export"}
      responses:
        "200": {$ref: "#/components/responses/Model"}
        "201": {$ref: "#/components/responses/Model"}
        "400": {$ref: "#/components/responses/BadRequest"}
        "409": {$ref: "#/components/responses/Conflict"}
        "412": {$ref: "#/components/responses/PreconditionFailed"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "422": {$ref: "#/components/responses/Unprocessable"}
        "503": {$ref: "#/components/responses/Unavailable"}
        default: {$ref: "#/components/responses/Problem"}
  /healthz:
    get:
      operationId: health
      tags: [operations]
      summary: Say that the process is alive
      responses:
        "200": {$ref: "#/components/responses/Status"}
        default: {$ref: "#/components/responses/Problem"}
  /readyz:
    get:
      operationId: readiness
      tags: [operations]
      summary: Say whether the server wants requests
      responses:
        "200": {$ref: "#/components/responses/Status"}
        "503":
          description: The server is shutting down.
          headers:
            Retry-After:
              description: Seconds to wait.
              schema: {type: integer}
          content:
            application/problem+json:
              schema: {$ref: "#/components/schemas/Problem"}
        default: {$ref: "#/components/responses/Problem"}
  /metrics:
    get:
      operationId: metrics
      tags: [operations]
      summary: Give the Prometheus metrics
      description: The setting `--metrics-addr` moves this route to an address of its own.
      responses:
        "200":
          description: The metrics, in Prometheus's text format.
          content:
            text/plain:
              schema: {type: string}
        default: {$ref: "#/components/responses/Problem"}
  /:
    get:
      operationId: playground
      tags: [operations]
      summary: Open the playground
      responses:
        "200":
          description: A web page. All that it loads is under `/assets/`.
          content:
            text/html:
              schema: {type: string}
        default: {$ref: "#/components/responses/Problem"}
  /docs:
    get:
      operationId: docs
      tags: [operations]
      summary: Browse this document
      responses:
        "200":
          description: A web page. All that it loads is under `/assets/`.
          content:
            text/html:
              schema: {type: string}
        default: {$ref: "#/components/responses/Problem"}
  /openapi.yaml:
    get:
      operationId: openapi
      tags: [operations]
      summary: Give this document
      responses:
        "200":
          description: This document.
          content:
            application/yaml:
              schema: {type: string}
        default: {$ref: "#/components/responses/Problem"}

components:
  securitySchemes:
    bearer:
      type: http
      scheme: bearer
      description: If the server has tokens, every route under `/v1` needs one. The others never do.

  parameters:
    Name:
      name: name
      in: path
      required: true
      schema: {type: string, pattern: "^[A-Za-z0-9][A-Za-z0-9_.:-]{0,127}$"}
    Reset:
      name: reset
      in: query
      description: Discards the data and keys of a model that has the name.
      schema: {type: boolean}
    KeepData:
      name: keep_data
      in: query
      description: Gives a model new priors, constraints or levels, and keeps its data.
      schema: {type: boolean}
    Deadline:
      name: Credence-Deadline
      in: header
      description: The seconds that the request may compute, if fewer than the server allows. One that needs more gets a 413.
      schema: {type: number, exclusiveMinimum: 0}
    IfMatch:
      name: If-Match
      in: header
      description: Acts only if the model still has this `ETag`.
      schema: {type: string}
    IfNoneMatch:
      name: If-None-Match
      in: header
      description: With `*`, acts only if no model has the name.
      schema: {type: string, enum: ["*"]}
    IdempotencyKey:
      name: Idempotency-Key
      in: header
      description: For 7 days, the same key with the same data counts once, and with other data is a 409. Each model has its own keys.
      schema: {type: string, minLength: 1, maxLength: 255}
    SummaryFormat:
      name: format
      in: query
      description: The format of the summary. It overrides `Accept`.
      schema: {type: string, enum: [json, text]}
    PlotKind:
      name: kind
      in: query
      description: |
        `intervals`: medians with 50% and 95% intervals. `densities`: each posterior, against its prior where that is proper.
        `traces`: the chains. `fit`: the response against one predictor, with 95% bands and the data; it needs a regression.
      schema: {type: string, enum: [intervals, densities, traces, fit], default: intervals}
    PlotFormat:
      name: format
      in: query
      description: The format of the picture. It overrides `Accept`.
      schema: {type: string, enum: [svg, png]}
    PlotX:
      name: x
      in: query
      description: |
        The predictor of a `fit`; by default the first numeric one. The others are held at typical values.
        Rows under `predict` set its range and those values.
      schema: {type: string}
    Format:
      name: format
      in: query
      description: The format of the draws. It overrides `Accept`, under which `*/*` and `application/json` give NDJSON.
      schema: {type: string, enum: [ndjson, csv, arrow]}

  headers:
    ETag:
      description: Changes whenever the model or its data do.
      schema: {type: string}
    RequestId:
      description: The id of the request in the server's log.
      schema: {type: string}

  requestBodies:
    StoredQuery:
      content:
        application/json:
          schema: {$ref: "#/components/schemas/StoredQuery"}
          example:
            compare: {among: ["arm[*]"]}
    Normal:
      required: true
      content:
        application/json:
          schema: {$ref: "#/components/schemas/NormalRequest"}
          examples:
            values:
              summary: Raw values and a conjugate prior
              value:
                data: {"y": [5.1, 4.9, 5.6, 5.3]}
                prior: {mu: 5, kappa: 1, nu: 3, sigma2: 0.25}
                hypotheses: ["mu > 5"]
            moments:
              summary: A count, mean and variance, with the noninformative prior
              value:
                data: {"n": 40, mean: 5.2, variance: 0.13}
                quantiles: [0.05, 0.95]
    Regression:
      required: true
      content:
        application/json:
          schema: {$ref: "#/components/schemas/RegressionRequest"}
          examples:
            columns:
              summary: A formula, a prior on one slope, and a prediction
              value:
                data:
                  columns:
                    sales: [9.1, 7.4, 8.3, 5.9, 10.2, 8.8, 7.1, 6.6]
                    price: [2, 3, 2.5, 4, 2, 3, 4, 4.5]
                    region: [north, north, north, north, south, south, south, south]
                formula: sales ~ price + region
                prior:
                  coefficients:
                    price: {mean: -1, sd: 0.5}
                derived: {south_at_3: "Intercept + 3 * price + region[south]"}
                hypotheses: ["price < -1"]
                predict:
                  rows: [{price: 3.5, region: south}]
            conjugate:
              summary: Rows with a missing value, and a conjugate prior explained
              value:
                data:
                  rows:
                    - {yield: 4.2, dose: 0}
                    - {yield: 5.1, dose: 1}
                    - {yield: null, dose: 2}
                    - {yield: 7.4, dose: 3}
                    - {yield: 7.9, dose: 4}
                formula: yield ~ dose
                missing: drop
                prior:
                  joint: {names: [Intercept, dose], mean: [4, 1], covariance: [[4, -0.5], [-0.5, 1]]}
                  relative_to_sigma: true
                  sigma: {family: inv_chi2, nu: 3, sigma2: 0.2}
                explain: true
            groups:
              summary: A noise level for each group
              value:
                data:
                  columns:
                    minutes: [12.1, 11.8, 12.4, 12.0, 11.7, 13.9, 10.2, 15.1, 12.8, 14.4]
                    line: [a, a, a, a, a, b, b, b, b, b]
                formula: minutes ~ line
                noise: {groups: line}
                prior:
                  sigma: {family: half_t, nu: 3, scale: 2}
                sampling: {draws: 4000, chains: 4, seed: 1}
            effects:
              summary: An intercept and a slope for each store, and a prediction for a new one
              value:
                data:
                  columns:
                    sales: [9.1, 7.4, 6.2, 10.3, 8.1, 7.7, 8.2, 7.3, 5.1, 9.9, 9.0, 7.1]
                    price: [2, 3, 4, 2, 3, 4, 2, 3, 4, 2, 3, 4]
                    store: [1, 1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 4]
                formula: sales ~ price + (1 + price | store)
                predict:
                  rows: [{price: 3, store: 99}]
                sampling: {seed: 1}
            set:
              summary: A meta-analysis with known errors, pooled by a hierarchical prior
              value:
                data:
                  columns:
                    effect: [0.31, 0.12, 0.45, -0.05, 0.22]
                    se: [0.12, 0.1, 0.2, 0.15, 0.08]
                    study: [a, b, c, d, e]
                formula: effect ~ 0 + study
                noise: {sd: se}
                prior:
                  hierarchical:
                    studies: {coefficients: ["study[*]"], mu: {mean: 0, sd: 1}}
                  tau:
                    studies: {family: half_normal, scale: 0.5}
            matrix:
              summary: A design matrix, known noise and an ordering
              value:
                data:
                  x: [[1, 0], [1, 0], [0, 1], [0, 1]]
                  "y": [1.2, 0.8, 1.1, 1.5]
                  names: [low, high]
                noise: {sd: 0.4}
                constraints: ["0 <= low <= high"]
                sampling: {seed: 1}
            stats:
              summary: Sufficient statistics
              value:
                data:
                  stats: {names: [Intercept, t], "n": 6, xtx: [[6, 21], [21, 91]], xty: [42, 181], yty: 361}
        multipart/form-data:
          schema: {$ref: "#/components/schemas/Upload"}
          encoding:
            request: {contentType: application/json}

  responses:
    Plot:
      description: A picture of the parameters that `select` picks, and the derived values. It has room for 40 intervals or 12 panels, and says if it leaves any out.
      headers:
        X-Request-Id: {$ref: "#/components/headers/RequestId"}
        Credence-Seed:
          description: The seed, which gives this picture again.
          schema: {type: integer, format: int64}
      content:
        image/svg+xml:
          schema: {type: string, format: binary}
        image/png:
          schema: {type: string, format: binary}
    Draws:
      description: |
        One row for each draw: `.chain` and `.iteration` (both from 1), then the parameters, the derived values and the
        predictions (`y_new[1]`, …, noise included). A request and a seed give the same draws in every format.
        Each chain is in order, but blocks of different chains may alternate.

        A stream that fails midway has its connection aborted, so that no client takes it for a whole one.
        In NDJSON its last line is then `{"error": problem}`.
      headers:
        X-Request-Id: {$ref: "#/components/headers/RequestId"}
        Credence-Seed:
          description: The seed, which gives these draws again.
          schema: {type: integer, format: int64}
        Credence-Method:
          description: How the draws were made.
          schema: {$ref: "#/components/schemas/Method"}
        Credence-Warnings:
          description: The codes of the warnings, separated by commas. Empty if there are none.
          schema: {type: string}
      content:
        application/x-ndjson:
          schema: {type: string, format: binary, description: "A JSON object a line, with a number for each column."}
        text/csv:
          schema: {type: string, format: binary, description: "A header, then the draws. A name that a spreadsheet would take for a formula has an apostrophe before it."}
        application/vnd.apache.arrow.stream:
          schema: {type: string, format: binary, description: "An Arrow IPC stream. `.chain` and `.iteration` are int32, and the rest float64."}
    Status:
      description: All is well.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Status"}
    Model:
      description: The model. The status is 201 where its name is new.
      headers:
        X-Request-Id: {$ref: "#/components/headers/RequestId"}
        ETag: {$ref: "#/components/headers/ETag"}
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Model"}
    NoModel:
      description: No model has the name (`not_found`).
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    Conflict:
      description: The request clashes with the model as it stands (`conflict`).
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    PreconditionFailed:
      description: An `If-Match` or `If-None-Match` does not hold (`precondition_failed`).
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    Unavailable:
      description: The store or the server cannot take the request now (`service_unavailable`). A write may have been made all the same.
      headers:
        Retry-After:
          description: Seconds to wait.
          schema: {type: integer}
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    BadRequest:
      description: The body is not JSON (`malformed_json`), or the request does not fit the schema (`invalid_request`).
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
          example:
            title: Bad Request
            status: 400
            code: invalid_request
            detail: "'/prior/default/sd' must be at least 0, not -1"
            pointer: /prior/default/sd
    TooLarge:
      description: The request is over a limit (`too_large`). The detail names the limit and its setting.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    Unprocessable:
      description: The request is well formed, but its data or its model cannot be used.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}
    Problem:
      description: |
        Any other failure, such as 405, 406, 408, 415 or 500, and these:

        - 401 (`unauthorized`), with `WWW-Authenticate`: the bearer token is missing or wrong.
        - 403 (`forbidden`): a web page on an untrusted origin tried to write, or a server with no tokens was called over loopback by an unknown host name.
      content:
        application/problem+json:
          schema: {$ref: "#/components/schemas/Problem"}

  schemas:
    # Requests

    NormalRequest:
      type: object
      description: One sample from a normal distribution. With no `data`, the reply describes the prior.
      additionalProperties: false
      properties:
        data: {$ref: "#/components/schemas/Sample"}
        prior: {$ref: "#/components/schemas/NormalInvChi2"}
        quantiles: {$ref: "#/components/schemas/Quantiles"}
        derived: {$ref: "#/components/schemas/Derived"}
        hypotheses: {$ref: "#/components/schemas/Hypotheses"}
        compare: {$ref: "#/components/schemas/Compare"}
        select: {$ref: "#/components/schemas/Select"}
        explain: {$ref: "#/components/schemas/Explain"}
        sampling: {$ref: "#/components/schemas/Sampling"}

    Sample:
      oneOf:
        - $ref: "#/components/schemas/SampleValues"
        - $ref: "#/components/schemas/SampleMoments"
    SampleValues:
      type: object
      additionalProperties: false
      required: ["y"]
      properties:
        "y": {$ref: "#/components/schemas/Vector"}
    SampleMoments:
      type: object
      additionalProperties: false
      required: ["n", mean]
      properties:
        "n": {type: integer, format: int64, minimum: 1, description: The number of values.}
        mean: {type: number, format: double, description: The mean of the values.}
        variance: {type: number, format: double, minimum: 0, description: "The variance with divisor n − 1, which may be left out only when n is 1."}
      if:
        properties:
          "n": {minimum: 2}
      then:
        required: [variance]

    NormalInvChi2:
      type: object
      description: |
        μ | σ² ~ N(mu, σ²/kappa), with σ² ~ Inv-χ²(nu, sigma2).
        The default prior is 1/σ², which is kappa 0, nu −1 and sigma2 0.
      additionalProperties: false
      required: [mu, kappa, nu, sigma2]
      properties:
        mu: {type: number, format: double, description: The centre of μ.}
        kappa: {type: number, format: double, minimum: 0, description: How many observations mu is worth.}
        nu: {type: number, format: double, minimum: -2, description: How many observations sigma2 is worth.}
        sigma2: {type: number, format: double, minimum: 0, description: The scale of σ².}

    RegressionRequest:
      type: object
      description: The model y ~ N(Xβ, Σ). With no priors, its intervals equal the classical ones.
      additionalProperties: false
      required: [data]
      properties:
        data: {$ref: "#/components/schemas/RegressionData"}
        formula: {$ref: "#/components/schemas/Formula"}
        prior: {$ref: "#/components/schemas/Prior"}
        noise: {$ref: "#/components/schemas/Noise"}
        constraints: {$ref: "#/components/schemas/Constraints"}
        missing: {$ref: "#/components/schemas/Missing"}
        by: {$ref: "#/components/schemas/By"}
        quantiles: {$ref: "#/components/schemas/Quantiles"}
        derived: {$ref: "#/components/schemas/Derived"}
        hypotheses: {$ref: "#/components/schemas/Hypotheses"}
        compare: {$ref: "#/components/schemas/Compare"}
        predict: {$ref: "#/components/schemas/Predict"}
        new_levels: {$ref: "#/components/schemas/NewLevels"}
        check: {$ref: "#/components/schemas/Check"}
        select: {$ref: "#/components/schemas/Select"}
        explain: {$ref: "#/components/schemas/Explain"}
        sampling: {$ref: "#/components/schemas/Sampling"}
    Upload:
      type: object
      description: A file, and either `request` or `formula`. The parts may come in any order; with the file last, it is read as it arrives.
      required: [data]
      properties:
        data:
          type: string
          format: binary
          description: CSV or TSV (which may be gzipped), Parquet, or Arrow IPC. The format is told from the content.
        request: {$ref: "#/components/schemas/UploadRequest"}
        formula: {$ref: "#/components/schemas/Formula"}
    UploadRequest:
      type: object
      description: A regression request, less its data.
      additionalProperties: false
      properties:
        formula: {$ref: "#/components/schemas/Formula"}
        prior: {$ref: "#/components/schemas/Prior"}
        noise: {$ref: "#/components/schemas/Noise"}
        constraints: {$ref: "#/components/schemas/Constraints"}
        missing: {$ref: "#/components/schemas/Missing"}
        by: {$ref: "#/components/schemas/By"}
        quantiles: {$ref: "#/components/schemas/Quantiles"}
        derived: {$ref: "#/components/schemas/Derived"}
        hypotheses: {$ref: "#/components/schemas/Hypotheses"}
        compare: {$ref: "#/components/schemas/Compare"}
        predict: {$ref: "#/components/schemas/Predict"}
        new_levels: {$ref: "#/components/schemas/NewLevels"}
        check: {$ref: "#/components/schemas/Check"}
        select: {$ref: "#/components/schemas/Select"}
        explain: {$ref: "#/components/schemas/Explain"}
        sampling: {$ref: "#/components/schemas/Sampling"}
    BatchRequest:
      type: object
      description: One line of a batch.
      additionalProperties: false
      required: [path, request]
      properties:
        id: {type: [string, number], description: "Given back with the answer. The default is the request's place in the batch, from 1."}
        path: {type: string, enum: [/v1/normal, /v1/regression], description: The route that would take the request.}
        request: {type: object, description: "That route's request, without `by`."}

    ModelRequest:
      type: object
      description: A regression request, whose data may be left out. What it says to report is not stored, and noise matrices are refused.
      additionalProperties: false
      properties:
        data: {$ref: "#/components/schemas/RegressionData"}
        formula: {$ref: "#/components/schemas/Formula"}
        levels: {$ref: "#/components/schemas/Levels"}
        prior: {$ref: "#/components/schemas/Prior"}
        noise: {$ref: "#/components/schemas/Noise"}
        constraints: {$ref: "#/components/schemas/Constraints"}
        missing: {$ref: "#/components/schemas/Missing"}
        quantiles: {$ref: "#/components/schemas/Quantiles"}
        derived: {$ref: "#/components/schemas/Derived"}
        hypotheses: {$ref: "#/components/schemas/Hypotheses"}
        compare: {$ref: "#/components/schemas/Compare"}
        predict: {$ref: "#/components/schemas/Predict"}
        new_levels: {$ref: "#/components/schemas/NewLevels"}
        select: {$ref: "#/components/schemas/Select"}
        explain: {$ref: "#/components/schemas/Explain"}
        sampling: {$ref: "#/components/schemas/Sampling"}
    Definition:
      type: object
      description: A model, less its data.
      additionalProperties: false
      properties:
        formula: {$ref: "#/components/schemas/Formula"}
        levels: {$ref: "#/components/schemas/Levels"}
        prior: {$ref: "#/components/schemas/Prior"}
        noise: {$ref: "#/components/schemas/Noise"}
        constraints: {$ref: "#/components/schemas/Constraints"}
        missing: {$ref: "#/components/schemas/Missing"}
    ModelUpload:
      type: object
      description: A file of first data, and either `request` or `formula`.
      required: [data]
      properties:
        data: {type: string, format: binary, description: "A file, as in `Upload`."}
        request: {$ref: "#/components/schemas/Definition"}
        formula: {$ref: "#/components/schemas/Formula"}
    Levels:
      type: object
      description: Declares columns to be factors, and some of their levels ahead of the data. These come first, so the first is the reference.
      additionalProperties:
        type: array
        minItems: 1
        items: {type: [string, number, boolean]}
    Discount:
      type: number
      format: double
      exclusiveMinimum: 0
      maximum: 1
      description: The weight that the earlier data keep, before this batch is added. The prior keeps all of its own.
    ObservationsRequest:
      type: object
      additionalProperties: false
      required: [data]
      properties:
        data: {$ref: "#/components/schemas/RegressionData"}
        discount: {$ref: "#/components/schemas/Discount"}
    ObservationsUpload:
      type: object
      required: [data]
      properties:
        data: {type: string, format: binary, description: "A file, as in `Upload`."}
        request: {$ref: "#/components/schemas/ObservationsUploadRequest"}
    ObservationsUploadRequest:
      type: object
      additionalProperties: false
      properties:
        discount: {$ref: "#/components/schemas/Discount"}
    StoredQuery:
      type: object
      description: What to report of a stored model.
      additionalProperties: false
      properties:
        quantiles: {$ref: "#/components/schemas/Quantiles"}
        derived: {$ref: "#/components/schemas/Derived"}
        hypotheses: {$ref: "#/components/schemas/Hypotheses"}
        compare: {$ref: "#/components/schemas/Compare"}
        predict: {$ref: "#/components/schemas/Predict"}
        new_levels: {$ref: "#/components/schemas/NewLevels"}
        select: {$ref: "#/components/schemas/Select"}
        explain: {$ref: "#/components/schemas/Explain"}
        sampling: {$ref: "#/components/schemas/Sampling"}
    ChoiceRequest:
      type: object
      additionalProperties: false
      required: [candidates]
      properties:
        candidates: {$ref: "#/components/schemas/Predict"}
        goal: {type: string, enum: [max, min], description: "Whether the highest expected response is best, which is the default, or the lowest."}
        probabilities: {type: boolean, description: "Also give each row's chance of being chosen."}
        sampling: {$ref: "#/components/schemas/ChoiceSampling"}
    ChoiceSampling:
      type: object
      additionalProperties: false
      properties:
        seed: {$ref: "#/components/schemas/Seed"}
        draws: {type: integer, format: int64, minimum: 1, description: "How many draws estimate the probabilities. The default is 4000."}
    Export:
      type: object
      description: A whole stored model. Every later version imports it.
      additionalProperties: false
      required: [format, definition, data]
      properties:
        format: {type: integer, minimum: 1, maximum: 1000000, description: The version of the form of `data`.}
        definition: {$ref: "#/components/schemas/Definition"}
        data: {type: object, description: "The data, reduced. Leave them as they are."}
        origin: {type: string, pattern: "^[A-Za-z0-9_-]{0,64}$", description: The digest of the data that the model was made with.}
        keys:
          type: array
          description: The idempotency keys that have not expired.
          items:
            type: object
            required: [key, digest, expires]
            properties:
              key: {type: string}
              digest: {type: string}
              expires: {type: integer, format: int64, description: Unix seconds.}

    Formula:
      type: string
      description: |
        The model in R's notation, for data as `columns` or `rows`: `+ - : * 0 1 .`, `log()`, `exp()`, `sqrt()`,
        `I(x^2)`, `factor()`, `offset()`, and backticks for odd names. A text column is a factor whose first level,
        in byte order, is the reference. Coefficients have names like `Intercept`, `log(price)` and `price:region[S]`.

        Group effects are `(1 | g)`, `(0 + x | g)`, `(1 + x | g)` (correlated), `(1 + x || g)` (independent), `(1 | a:b)` and
        `(1 | a/b)`. They add `g[17]` and `x:g[17]` for each level, `tau[g]`, `tau[x:g]` and `cor[Intercept,x|g]`.
      examples: ["log(sales) ~ log(price) + region", "sales ~ price + (1 + price | store)"]
    Constraints:
      type: array
      description: |
        Linear comparisons of the coefficients. Inequalities restrict the posterior to a region, and an equality is a pin.
        A comparison with `[*]` holds for each level, a factor's reference level too, whose coefficient is 0.
      items: {type: string}
      examples: [["price <= 0", "0 <= tv <= radio", "tv + radio + web = 1"], ["price + price:store[*] <= 0"]]
    Missing:
      type: string
      description: Whether a missing value that the model uses is an error (the default), or drops its row.
      enum: [error, drop]
    NewLevels:
      type: string
      description: |
        Whether a factor's level in `predict` that the data lack is an error (the default), or takes its coefficients from `prior.default`, or from a set whose pattern covers it.
        A new level of a group term always gets a fresh effect.
      enum: [error, prior]
    By:
      type: string
      minLength: 1
      description: |
        A column. One model is fitted for each of its levels, and the reply is NDJSON as from `/v1/batch`, with the level as `id`.
        Rows of `predict` that have this column go to their own level's model alone. It is not for streams of draws.

    RegressionData:
      description: The data, in exactly one form.
      oneOf:
        - $ref: "#/components/schemas/ColumnsData"
        - $ref: "#/components/schemas/RowsData"
        - $ref: "#/components/schemas/MatrixData"
        - $ref: "#/components/schemas/StatsData"
        - $ref: "#/components/schemas/MomentsData"
    Predict:
      description: New rows to predict, on the scale of the formula's left side.
      oneOf:
        - $ref: "#/components/schemas/ColumnsData"
        - $ref: "#/components/schemas/RowsData"
    ColumnsData:
      type: object
      additionalProperties: false
      required: [columns]
      properties:
        columns:
          type: object
          description: Columns of one length, by name.
          additionalProperties:
            type: array
            items: {$ref: "#/components/schemas/Cell"}
    RowsData:
      type: object
      additionalProperties: false
      required: [rows]
      properties:
        rows:
          type: array
          description: An object for each row. A name that a row lacks is missing there.
          items:
            type: object
            additionalProperties: {$ref: "#/components/schemas/Cell"}
    Cell:
      type: [number, string, boolean, "null", array, object]
      items: {}
      description: |
        A number, a string, a boolean or null; a column that the model does not use may hold anything.
        Null and `""` are missing, and among numbers so is `"NA"`. Any other word among numbers is refused.
        Booleans are the levels `false` and `true`. Long integer ids stay exact under `factor()`.
    MatrixData:
      type: object
      description: A design matrix taken as it is, with no formula and no added intercept.
      additionalProperties: false
      required: [x, "y"]
      properties:
        x:
          type: array
          description: An array for each row. Null is a missing value.
          items:
            type: array
            items: {type: [number, "null"], format: double}
        "y":
          type: array
          description: The response. Null is a missing value.
          items: {type: [number, "null"], format: double}
        names: {$ref: "#/components/schemas/CoefficientNames"}
    StatsData:
      type: object
      additionalProperties: false
      required: [stats]
      properties:
        stats: {$ref: "#/components/schemas/Stats"}
    Stats:
      type: object
      description: The sufficient statistics XᵀX, Xᵀy and yᵀy of n rows. They take no formula.
      additionalProperties: false
      required: ["n", xtx, xty, yty]
      properties:
        names: {$ref: "#/components/schemas/CoefficientNames"}
        "n": {type: integer, format: int64, minimum: 0, description: The number of rows.}
        xtx: {$ref: "#/components/schemas/Matrix"}
        xty: {$ref: "#/components/schemas/Vector"}
        yty: {type: number, format: double, minimum: 0, description: The sum of the squares of the response.}
    MomentsData:
      type: object
      additionalProperties: false
      required: [moments]
      properties:
        moments: {$ref: "#/components/schemas/Moments"}
    Moments:
      type: object
      description: What `GROUP BY` gives with `count`, `avg` and `covar_samp`. The posterior equals that from the rows.
      additionalProperties: false
      required: [names, cells]
      properties:
        names: {type: array, items: {type: string, minLength: 1}, description: The numeric columns.}
        cells:
          type: array
          items: {$ref: "#/components/schemas/MomentCell"}
    MomentCell:
      type: object
      additionalProperties: false
      required: ["n", mean]
      properties:
        levels:
          type: object
          description: The value of each column that was grouped by.
          additionalProperties: {type: [string, number, boolean, "null"]}
        "n": {type: integer, format: int64, minimum: 0, description: The number of rows.}
        mean: {$ref: "#/components/schemas/Vector"}
        covariance:
          type: [array, "null"]
          description: With divisor n − 1. Where n is 1 it may be null, or hold nulls.
          items:
            type: array
            items: {type: [number, "null"], format: double}
    CoefficientNames:
      type: array
      description: A name for each column of X. The default is `x1`, `x2`, ….
      items: {type: string, minLength: 1}

    Prior:
      type: object
      description: Priors on the coefficients act as extra rows of the regression. A direction with no row is flat.
      additionalProperties: false
      properties:
        coefficients:
          type: object
          description: Priors by coefficient, or by a linear expression such as `region[S] - region[W]`.
          additionalProperties: {$ref: "#/components/schemas/NormalPrior"}
        joint: {$ref: "#/components/schemas/JointPrior"}
        default:
          $ref: "#/components/schemas/NormalPrior"
          description: The prior of every coefficient that no other prior or set mentions. Intercept, sets' means and group effects are left out.
        relative_to_sigma:
          type: boolean
          description: Whether every prior sd is multiplied by σ, which makes the model conjugate. By default an sd is in the coefficient's own units.
        sigma:
          $ref: "#/components/schemas/ScalePrior"
          description: The prior of σ, or of each noise group's σ. The default is 1/σ².
        group_sigma:
          type: object
          description: A noise group's own prior, by its level.
          additionalProperties: {$ref: "#/components/schemas/ScalePrior"}
        hierarchical:
          type: object
          description: Sets of coefficients that are pooled, by name. The set `media` adds the parameters `mu[media]` and `tau[media]`.
          additionalProperties: {$ref: "#/components/schemas/SetPrior"}
          examples: [{media: {coefficients: [tv, radio, web], mu: {mean: 0, sd: 5}}}]
        tau:
          type: object
          description: |
            The prior of each τ, by what stands in the brackets of its name: `media`, `store`, `price:store`.
            The default is half-t with nu 3 and scale sd(y), over sd(x) for a slope. Known errors raise sd(y) to their median.
          additionalProperties: {$ref: "#/components/schemas/ScalePrior"}
          examples: [{media: {family: half_normal, scale: 1}, store: {family: flat}}]
    SetPrior:
      type: object
      description: Each coefficient of the set is N(μ, τ²).
      additionalProperties: false
      required: [coefficients]
      properties:
        coefficients:
          type: array
          description: The members, by name. `school[*]` stands for all of a factor's coefficients.
          minItems: 1
          items: {type: string}
        mu:
          $ref: "#/components/schemas/NormalPrior"
          description: The prior of μ. The default is flat.
    NormalPrior:
      type: object
      description: N(mean, sd²).
      additionalProperties: false
      required: [mean, sd]
      properties:
        mean: {type: number, format: double, description: The prior's centre.}
        sd: {type: number, format: double, minimum: 0, description: The prior's standard deviation; 0 pins the value.}
    JointPrior:
      description: A multivariate normal, by its covariance or by its precision. Either may be singular.
      oneOf:
        - $ref: "#/components/schemas/JointByCovariance"
        - $ref: "#/components/schemas/JointByPrecision"
    JointByCovariance:
      type: object
      additionalProperties: false
      required: [names, mean, covariance]
      properties:
        names: {type: array, minItems: 1, items: {type: string}}
        mean: {$ref: "#/components/schemas/Vector"}
        covariance: {$ref: "#/components/schemas/Matrix"}
    JointByPrecision:
      type: object
      additionalProperties: false
      required: [names, mean, precision]
      properties:
        names: {type: array, minItems: 1, items: {type: string}}
        mean: {$ref: "#/components/schemas/Vector"}
        precision: {$ref: "#/components/schemas/Matrix"}

    ScalePrior:
      description: The prior of a standard deviation.
      oneOf:
        - $ref: "#/components/schemas/InvChi2Prior"
        - $ref: "#/components/schemas/HalfTPrior"
        - $ref: "#/components/schemas/HalfNormalPrior"
        - $ref: "#/components/schemas/FlatPrior"
        - $ref: "#/components/schemas/FixedPrior"
      discriminator:
        propertyName: family
        mapping:
          inv_chi2: "#/components/schemas/InvChi2Prior"
          half_t: "#/components/schemas/HalfTPrior"
          half_normal: "#/components/schemas/HalfNormalPrior"
          flat: "#/components/schemas/FlatPrior"
          fixed: "#/components/schemas/FixedPrior"
    InvChi2Prior:
      type: object
      description: The variance is scaled Inv-χ²(nu, sigma2). With sigma2 0, nu 0 is 1/σ², and nu −2 is flat on the variance.
      additionalProperties: false
      required: [family, nu, sigma2]
      properties:
        family: {type: string, enum: [inv_chi2]}
        nu: {type: number, format: double, minimum: -2, description: The degrees of freedom.}
        sigma2: {type: number, format: double, minimum: 0, description: The scale of the variance.}
    HalfTPrior:
      type: object
      description: The sd is half-t. With nu 1 it is half-Cauchy.
      additionalProperties: false
      required: [family, nu, scale]
      properties:
        family: {type: string, enum: [half_t]}
        nu: {type: number, format: double, exclusiveMinimum: 0, description: The degrees of freedom.}
        scale: {type: number, format: double, exclusiveMinimum: 0, description: The scale of the sd.}
    HalfNormalPrior:
      type: object
      description: The sd is half-normal.
      additionalProperties: false
      required: [family, scale]
      properties:
        family: {type: string, enum: [half_normal]}
        scale: {type: number, format: double, exclusiveMinimum: 0, description: The scale of the sd.}
    FlatPrior:
      type: object
      description: Flat on the sd.
      additionalProperties: false
      required: [family]
      properties:
        family: {type: string, enum: [flat]}
    FixedPrior:
      type: object
      description: The sd is known.
      additionalProperties: false
      required: [family, sd]
      properties:
        family: {type: string, enum: [fixed]}
        sd: {type: number, format: double, exclusiveMinimum: 0, description: The known value.}

    Noise:
      type: object
      description: The covariance of the errors. By default they are independent, with one unknown σ.
      additionalProperties: false
      properties:
        groups: {type: string, minLength: 1, description: A column whose levels each have a σ of their own.}
        weights: {type: string, minLength: 1, description: A column of weights. A row's variance is σ² over its weight.}
        sd:
          description: Known standard deviations, as a column's name or as one number for all rows.
          oneOf:
            - {type: string, minLength: 1}
            - {type: number, format: double, exclusiveMinimum: 0}
        covariance:
          $ref: "#/components/schemas/Matrix"
          description: The known covariance of the errors, n by n.
        relative_covariance:
          $ref: "#/components/schemas/Matrix"
          description: The Q of a covariance σ²Q with σ unknown, n by n.

    Quantiles:
      type: array
      description: The probabilities at which to give quantiles. The default is 0.025, 0.5 and 0.975.
      uniqueItems: true
      items: {type: number, format: double, exclusiveMinimum: 0, exclusiveMaximum: 1}
    Derived:
      type: object
      description: Linear expressions in the coefficients, by name, each reported like a parameter.
      additionalProperties: {type: string}
      examples: [{gap: "region[S] - region[W]"}]
    Hypotheses:
      type: array
      description: Linear inequalities in the coefficients, joined by `&`, whose posterior probabilities are wanted.
      items: {type: string}
      examples: [["price < -1", "tv > radio & radio > web"]]
    Compare:
      type: object
      description: Asks which of some quantities is best, and what choosing each would cost.
      additionalProperties: false
      required: [among]
      properties:
        among:
          type: array
          description: Linear expressions in the coefficients, or names from `derived`. One with `[*]` stands for each level.
          minItems: 1
          items: {type: string}
        baseline: {type: string, minLength: 1, description: The expression that relative lifts are measured from.}
        goal: {type: string, enum: [max, min], description: Whether the highest is best (the default) or the lowest.}
      examples: [{among: ["arm[*]"], baseline: "arm[A]"}]
    Check:
      type: object
      description: Asks for Bayesian R² and leave-one-out predictive density. They need the rows.
      additionalProperties: false
      properties:
        worst: {type: integer, minimum: 0, description: How many of the rows that fit worst to list. The default is 5.}
    Select:
      type: array
      description: Report only these, in this order. `region[*]` stands for every level. Group effects that are left out are neither held nor sent.
      minItems: 1
      items: {type: string}
    Explain:
      type: boolean
      description: Whether a summary shows the prior's rows, β̂ and how the degrees of freedom add up.
    Seed:
      type: integer
      format: int64
      minimum: 0
      description: Fixes the draws. It is below 2⁵³, or below 2⁶⁴ if written in plain digits. The default is a fresh one, which the reply gives.
    Sampling:
      type: object
      additionalProperties: false
      properties:
        draws: {type: integer, format: int64, minimum: 1, description: "How many draws to keep, over all chains. The default is 4000."}
        chains: {type: integer, minimum: 1, description: How many chains to split them among. The default is 4.}
        seed: {$ref: "#/components/schemas/Seed"}
        method:
          type: string
          description: The default, `auto`, takes the best method for the model. `gibbs` runs Markov chains on any model. `rejection` meets inequalities by discarding draws, or fails.
          enum: [auto, gibbs, rejection]

    Vector:
      type: array
      items: {type: number, format: double}
    Matrix:
      type: array
      description: An array for each row.
      items: {$ref: "#/components/schemas/Vector"}

    # Replies

    Summary:
      type: object
      description: What the summaries of all models have.
      required: [method, "n", dropped, parameters, log_marginal_likelihood, warnings]
      properties:
        method: {$ref: "#/components/schemas/Method"}
        "n": {type: number, format: double, description: The rows used.}
        dropped: {type: integer, description: The rows dropped for missing values.}
        seed: {type: integer, format: int64, description: "The seed, where anything was drawn."}
        draws: {type: integer, description: "How many draws were made, where any were."}
        parameters:
          type: object
          description: The parameters, in the model's order.
          additionalProperties: {$ref: "#/components/schemas/Marginal"}
        derived:
          type: object
          additionalProperties: {$ref: "#/components/schemas/Marginal"}
        hypotheses:
          type: array
          items: {$ref: "#/components/schemas/Hypothesis"}
        comparison:
          type: array
          items: {$ref: "#/components/schemas/Contender"}
        log_marginal_likelihood: {type: [number, "null"], format: double, description: Null where the prior is improper or the figure is out of reach.}
        explain: {$ref: "#/components/schemas/Explanation"}
        warnings:
          type: array
          items: {$ref: "#/components/schemas/Warning"}
    NormalSummary:
      allOf:
        - $ref: "#/components/schemas/Summary"
        - type: object
          required: [prior_used]
          properties:
            posterior: {$ref: "#/components/schemas/NormalInvChi2"}
            prior_used: {$ref: "#/components/schemas/NormalInvChi2"}
    RegressionSummary:
      allOf:
        - $ref: "#/components/schemas/Summary"
        - type: object
          required: [prior_used]
          properties:
            predictions:
              type: array
              items: {$ref: "#/components/schemas/Prediction"}
            constraints: {$ref: "#/components/schemas/Region"}
            check: {$ref: "#/components/schemas/FitCheck"}
            posterior: {$ref: "#/components/schemas/ConjugatePosterior"}
            prior_used: {$ref: "#/components/schemas/PriorUsed"}
    Method:
      type: string
      description: "`exact` is closed form, `quadrature` is deterministic integration, `independent` is from independent draws, and `gibbs` is from Markov chains."
      enum: [exact, quadrature, independent, gibbs]
    Marginal:
      type: object
      description: One quantity's posterior. A moment that does not exist is null, and so is a diagnostic that is undefined.
      required: [mean, sd, quantiles]
      properties:
        mean: {type: [number, "null"], format: double}
        sd: {type: [number, "null"], format: double}
        quantiles:
          type: object
          description: By probability, spelt as JavaScript's `String(p)`.
          additionalProperties: {type: [number, "null"], format: double}
        distribution: {$ref: "#/components/schemas/Distribution"}
        mcse: {type: [number, "null"], format: double, description: "The Monte Carlo standard error of the mean, where it comes from draws."}
        ess_bulk: {type: [number, "null"], format: double, description: The effective sample size for the centre.}
        ess_tail: {type: [number, "null"], format: double, description: The effective sample size for the 5% and 95% quantiles.}
        rhat: {type: [number, "null"], format: double, description: "The rank-normalised split R-hat, where the draws come from chains."}
    Distribution:
      type: object
      description: |
        A marginal in closed form: `normal` (mean, sd), `student_t` (nu, location, scale), `inv_chi2` (nu, sigma2),
        its square root `inv_chi` (nu, sigma2), or `point` (value).
      required: [family]
      properties:
        family: {type: string, enum: [normal, student_t, inv_chi2, inv_chi, point]}
        nu: {type: number, format: double}
        mean: {type: number, format: double}
        sd: {type: number, format: double}
        location: {type: number, format: double}
        scale: {type: number, format: double}
        sigma2: {type: number, format: double}
        value: {type: number, format: double}
    Hypothesis:
      type: object
      required: [hypothesis, probability]
      properties:
        hypothesis: {type: string}
        probability: {type: number, format: double, minimum: 0, maximum: 1, description: "Where a small one is out of reach, it is the share of the draws, with a warning."}
        log_probability: {type: [number, "null"], format: double, description: "Where the probability is estimated. It stays finite when that underflows, and is null when the hypothesis cannot hold."}
        mcse: {type: [number, "null"], format: double, description: "The Monte Carlo standard error, where the probability is estimated."}
    Contender:
      type: object
      description: One of the quantities of `compare`.
      required: [name, probability_best, probability_best_mcse, expected_loss, expected_loss_mcse]
      properties:
        name: {type: string}
        probability_best: {type: number, format: double, minimum: 0, maximum: 1, description: Ties are shared equally.}
        probability_best_mcse: {type: [number, "null"], format: double}
        expected_loss: {type: [number, "null"], format: double, description: "The mean of its shortfall from the best, or null if that does not exist."}
        expected_loss_mcse: {type: [number, "null"], format: double}
        relative_lift:
          type: object
          description: (value − baseline)/|baseline|, where there is a baseline. Such a ratio has no mean.
          required: [quantiles]
          properties:
            quantiles:
              type: object
              additionalProperties: {type: [number, "null"], format: double}
    FitCheck:
      type: object
      required: [r2, loo]
      properties:
        r2:
          $ref: "#/components/schemas/Marginal"
          description: Bayesian R².
        loo: {$ref: "#/components/schemas/LeaveOneOut"}
    LeaveOneOut:
      type: object
      description: How well each row is predicted from the others. A figure that does not exist is null.
      required: [method, elpd, se, p_loo, worst]
      properties:
        method: {type: string, enum: [exact, psis], description: "In closed form, or by Pareto-smoothed importance sampling."}
        elpd: {type: [number, "null"], format: double, description: The sum of the rows' log predictive densities.}
        se: {type: [number, "null"], format: double, description: Its standard error over rows.}
        p_loo: {type: [number, "null"], format: double, description: The effective number of parameters.}
        max_pareto_k: {type: [number, "null"], format: double}
        high_pareto_k: {type: integer, description: How many rows have a k too high to trust.}
        worst:
          type: array
          items: {$ref: "#/components/schemas/RowFit"}
    RowFit:
      type: object
      required: [row, log_density, observed, expected]
      properties:
        row: {type: integer, description: "From 1, in the data as sent."}
        log_density: {type: [number, "null"], format: double}
        observed: {type: [number, "null"], format: double}
        expected: {type: [number, "null"], format: double, description: Its mean response given the other rows.}
        pareto_k: {type: [number, "null"], format: double}
    BatchAnswer:
      type: object
      description: One line of the reply to a batch, or to `by`.
      required: [id, status, response]
      properties:
        id: {type: [string, number, "null"], description: Null where the line could not be read.}
        status: {type: integer, description: The status that the request would have had alone.}
        response:
          description: A summary, or a problem whose pointer is into the line's `request`.
          anyOf:
            - $ref: "#/components/schemas/RegressionSummary"
            - $ref: "#/components/schemas/NormalSummary"
            - $ref: "#/components/schemas/Problem"
    Prediction:
      type: object
      required: [expected, observed]
      properties:
        expected:
          $ref: "#/components/schemas/Marginal"
          description: The new row's mean response.
        observed:
          description: The response with its noise. Null where known noise is not given for the new row.
          oneOf:
            - $ref: "#/components/schemas/Marginal"
            - type: "null"
    Region:
      type: object
      description: The region that the inequalities leave. A figure that is out of reach is null.
      required: [probability, log_probability, probability_rel_error, sampler, acceptance_rate]
      properties:
        probability: {type: [number, "null"], format: double, description: That of the inequalities under the posterior without them.}
        log_probability: {type: [number, "null"], format: double}
        probability_rel_error: {type: [number, "null"], format: double, description: The relative standard error of the probability.}
        prior_probability: {type: [number, "null"], format: double, description: "That of the inequalities under the prior, where that is proper."}
        log_bayes_factor: {type: [number, "null"], format: double, description: "For the model with the inequalities against the model without, where the prior is proper."}
        sampler: {type: string, enum: [rejection, tilting, gibbs], description: How the inequalities were met.}
        acceptance_rate: {type: [number, "null"], format: double, description: The share of the sampler's proposals that it kept.}
    ConjugatePosterior:
      type: object
      description: β | σ² ~ N(mean, σ²·covariance), with σ² ~ Inv-χ²(nu, sigma2).
      required: [names, mean, covariance, nu, sigma2]
      properties:
        names: {type: array, items: {type: string}}
        mean: {$ref: "#/components/schemas/Vector"}
        covariance: {$ref: "#/components/schemas/Matrix"}
        nu: {type: number, format: double}
        sigma2: {type: number, format: double}
    PriorUsed:
      type: object
      description: Every prior in force, with the defaults filled in.
      required: [relative_to_sigma, flat]
      properties:
        coefficients:
          type: object
          additionalProperties: {$ref: "#/components/schemas/NormalPrior"}
        joint: {$ref: "#/components/schemas/JointPrior"}
        relative_to_sigma: {type: boolean}
        sigma: {$ref: "#/components/schemas/ScalePrior"}
        group_sigma:
          type: object
          additionalProperties: {$ref: "#/components/schemas/ScalePrior"}
        hierarchical:
          type: object
          description: Each set, with its members spelt out.
          additionalProperties: {$ref: "#/components/schemas/SetPrior"}
        tau:
          type: object
          description: The prior of every τ.
          additionalProperties: {$ref: "#/components/schemas/ScalePrior"}
        flat:
          type: array
          description: The directions with no prior, as expressions.
          items: {type: string}
    Explanation:
      type: object
      description: The prior as extra rows of the regression, with design x, response y and these variances (0 for a pin).
      required: [names, x, "y", variance, beta_hat]
      properties:
        names: {type: array, items: {type: string}}
        x: {$ref: "#/components/schemas/Matrix"}
        "y": {$ref: "#/components/schemas/Vector"}
        variance: {$ref: "#/components/schemas/Vector"}
        beta_hat:
          $ref: "#/components/schemas/Vector"
          description: The weighted least-squares fit to the data's rows and the prior's together.
        at_sigma:
          type: object
          description: The scales that beta_hat is conditional on, where it depends on them.
          additionalProperties: {type: [number, "null"], format: double}
        degrees_of_freedom: {$ref: "#/components/schemas/DegreesOfFreedom"}
    DegreesOfFreedom:
      type: object
      description: Where the model is conjugate, posterior = prior + rows + prior_rank − coefficients.
      required: [prior, rows, prior_rank, coefficients, posterior]
      properties:
        prior: {type: number, format: double}
        rows: {type: number, format: double}
        prior_rank: {type: integer}
        coefficients: {type: integer}
        posterior: {type: number, format: double}
    ModelEntry:
      type: object
      required: [name, "n", updated]
      properties:
        name: {type: string}
        "n": {type: number, format: double, description: "The rows used so far, after any discounts."}
        updated: {type: string, format: date-time}
    ModelPage:
      type: object
      required: [models]
      properties:
        models: {type: array, items: {$ref: "#/components/schemas/ModelEntry"}}
        next: {type: string, description: "Send it as `after` for the next page. It is absent on the last."}
    Model:
      type: object
      required: [name, "n", updated, dropped, definition]
      properties:
        name: {type: string}
        "n": {type: number, format: double, description: "The rows used so far, after any discounts."}
        updated: {type: string, format: date-time}
        dropped: {type: integer, format: int64, description: The rows dropped so far.}
        definition: {$ref: "#/components/schemas/Definition"}
    Receipt:
      type: object
      description: The model with the batch, and perhaps with others that came at the same time.
      required: [name, "n", updated, rows, dropped, replayed]
      properties:
        name: {type: string}
        "n": {type: number, format: double, description: "The rows used so far, after any discounts."}
        updated: {type: string, format: date-time}
        rows: {type: number, format: double, description: The batch's rows that are used.}
        dropped: {type: integer, format: int64, description: The batch's rows that are dropped.}
        replayed: {type: boolean, description: "The batch had come before under its key, and was not added again."}
    Choice:
      type: object
      required: [index, seed, method]
      properties:
        index: {type: integer, description: "The chosen row, from 0."}
        probabilities:
          type: array
          description: Each row's chance of being chosen. That of the chosen row is never 0.
          items: {type: number, format: double}
        seed: {type: integer, format: int64}
        method: {$ref: "#/components/schemas/Method"}
        warnings: {type: array, items: {$ref: "#/components/schemas/Warning"}}
    Warning:
      type: object
      description: A reason to doubt a result that is still usable.
      required: [code, message]
      properties:
        code: {type: string, examples: [constraints_conflict]}
        message: {type: string}
    Status:
      type: object
      required: [status]
      properties:
        status: {type: string, enum: [ok]}
    Problem:
      type: object
      description: An error, in the form of RFC 9457.
      required: [title, status, code, detail, pointer]
      properties:
        title: {type: string, description: The name of the HTTP status.}
        status: {type: integer}
        code:
          type: string
          description: |
            | Status | Codes |
            |---|---|
            | 400 | `malformed_json`, `invalid_request` |
            | 413 | `too_large` |
            | 422 | `invalid_data`, `invalid_formula`, `invalid_prior`, `invalid_expression`, `improper_posterior`, `infeasible_constraints`, `rejection_exhausted` |
            | Others | The status's name, such as `not_found` or `unsupported_media_type` |
        detail: {type: string, description: The cause and the mend.}
        pointer: {type: string, description: A JSON pointer (RFC 6901) to the fault in the request. Empty for the whole of it.}
