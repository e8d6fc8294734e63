SwaggerUIBundle({ dom_id: "#api", url: "../schema/", validatorUrl: null, defaultModelsExpandDepth: -1 });
