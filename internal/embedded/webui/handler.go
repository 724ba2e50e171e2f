package webui

import (
	"io"
	"io/fs"
	"net/http"
	"net/url"

	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"
	"github.com/temporalio/ui-server/v2/server/api"
	"github.com/temporalio/ui-server/v2/server/config"
	"github.com/temporalio/ui-server/v2/server/csrf"
	"github.com/temporalio/ui-server/v2/server/route"
	"github.com/temporalio/ui-server/v2/ui"
	"go.temporal.io/api/workflowservice/v1"
	"go.temporal.io/sdk/client"
	"google.golang.org/grpc"
)

// newHandler puts the UI together from its parts, because its own server takes
// no listener, exits the process on a taken port and never closes its connection.
func newHandler(temporalAddress string, conn *grpc.ClientConn) (http.Handler, error) {
	settings, err := config.NewConfigProviderWithRefresh(&config.Config{
		TemporalGRPCAddress:  temporalAddress,
		EnableUI:             true,
		DefaultNamespace:     client.DefaultNamespace,
		DisableNewsFetch:     true,
		NotifyOnNewVersion:   false,
		BatchActionsDisabled: true, // the embedded server runs no batch worker
	})
	if err != nil {
		return nil, err
	}
	assets, err := ui.Assets()
	if err != nil {
		return nil, err
	}
	assets, err = fs.Sub(assets, "local")
	if err != nil {
		return nil, err
	}

	const secureCookie = false // there is no TLS on loopback
	e := echo.New()
	e.Logger.SetOutput(io.Discard)
	e.Pre(requireLoopbackHost)
	e.Use(
		middleware.Recover(),
		middleware.Secure(),
		csrf.EnsureTokenCookie(secureCookie),
		middleware.CSRFWithConfig(csrf.MiddlewareConfig(settings, secureCookie)),
	)

	v1 := e.Group("/api/v1")
	v1.GET("/settings", api.GetSettings(settings))
	v1.GET("/releases", api.GetLatestReleases(settings, api.NewReleaseChecker()))
	v1.GET("/ui-extensions", api.GetUIExtensions(settings, nil))
	v1.GET(api.WorkflowRawHistoryUrl, api.WorkflowRawHistoryHandler(workflowservice.NewWorkflowServiceClient(conn)))
	v1.Any("/*", api.TemporalAPIHandler(settings, nil, conn))
	route.SetRenderRoute(e, "/")
	return e, route.SetUIRoutes(e, "", assets, settings)
}

// requireLoopbackHost keeps out a web page that has pointed its own name at
// 127.0.0.1, which could otherwise start workflows with the user's AWS rights.
func requireLoopbackHost(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		if !isLoopback((&url.URL{Host: c.Request().Host}).Hostname()) {
			return c.String(http.StatusForbidden, "Open the Web UI as 127.0.0.1 or localhost.\n")
		}
		return next(c)
	}
}
