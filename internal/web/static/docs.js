const ui = Reflect.get(window, "SwaggerUIBundle")({
  url: "openapi.yaml",
  dom_id: "#docs",
  validatorUrl: null,
  defaultModelsExpandDepth: 0,
  // "Try it out" calls the server that gave this page, wherever that is.
  onComplete() {
    const url = new URL(".", location.href).href.slice(0, -1);
    ui.specActions.updateJsonSpec({ ...ui.specSelectors.specJson().toJS(), servers: [{ url }] });
  },
});
