package handlers

import (
	"errors"

	"credence/api"
	"credence/internal/limit"
)

// decoders has one for each kind of body.
type decoders struct {
	normal                           *decoder[normalRequest]
	regression, regressionUpload     *decoder[regressionRequest]
	batchLine                        *decoder[batchLine]
	definition, definitionUpload     *decoder[definitionRequest]
	observations, observationsUpload *decoder[observationsRequest]
	storedQuery                      *decoder[storedQuery]
	choice                           *decoder[choiceRequest]
	export                           *decoder[importRequest]
}

func newDecoders(limits *limit.Limits) (*decoders, error) {
	schemas, err := api.NewSchemas()
	if err != nil {
		return nil, err
	}
	d := &decoders{}
	return d, errors.Join(
		setDecoder(&d.normal, schemas, "NormalRequest", normalFields, limits),
		setDecoder(&d.regression, schemas, "RegressionRequest", regressionFields, limits),
		setDecoder(&d.regressionUpload, schemas, "UploadRequest", uploadFields(), limits),
		setDecoder(&d.batchLine, schemas, "BatchRequest", batchFields, limits),
		setDecoder(&d.definition, schemas, "ModelRequest", definitionFields(regressionFields), limits),
		setDecoder(&d.definitionUpload, schemas, "Definition", definitionFields(uploadFields()), limits),
		setDecoder(&d.observations, schemas, "ObservationsRequest", observationsFields(), limits),
		setDecoder(&d.observationsUpload, schemas, "ObservationsUploadRequest", nil, limits),
		setDecoder(&d.storedQuery, schemas, "StoredQuery", storedQueryFields("/predict"), limits),
		setDecoder(&d.choice, schemas, "ChoiceRequest", choiceFields(), limits),
		setDecoder(&d.export, schemas, "Export", importFields(), limits),
	)
}

func setDecoder[T any](place **decoder[T], schemas *api.Schemas, name string, fields directFields[*T], limits *limit.Limits) (err error) {
	*place, err = newDecoder(schemas, name, fields, limits)
	return err
}
