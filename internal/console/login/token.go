package login

import (
	"crypto/rand"
	"crypto/subtle"
	"net/http"
	"net/url"
)

// byToken makes an admin of whoever has the token.
type byToken struct {
	token, link string
	session     cookie[bool]
}

// newToken signs cookies with the user's own token, so that changing it signs everyone out.
func newToken(token string, site *url.URL, storedSecret func() (string, error)) (_ Method, err error) {
	secret, link := token, site.String()+"/"
	if token == "" {
		token = rand.Text()
		link += "?token=" + token
		secret, err = storedSecret()
	}
	return byToken{token, link, newCookie[bool]("redrive_token", secret, site, sessionLength)}, err
}

func (t byToken) Identify(w http.ResponseWriter, r *http.Request) (Person, error) {
	_, signedIn := t.session.get(r)
	query := r.URL.Query()
	if query.Has("token") && r.Method == http.MethodGet {
		if subtle.ConstantTimeCompare([]byte(query.Get("token")), []byte(t.token)) == 1 {
			signedIn = t.session.set(w, true) == nil
		}
		if signedIn {
			query.Del("token")
			without := url.URL{Path: r.URL.Path, RawPath: r.URL.RawPath, RawQuery: query.Encode()}
			return Person{}, redirectWithin(w, r, without.RequestURI())
		}
	}
	if !signedIn {
		return Person{}, &Refusal{"Open the link that the console printed when it started. If it was given a token, add ?token= and the token to this address."}
	}
	return Person{Role: Admin}, nil
}

func (t byToken) SignOut(w http.ResponseWriter) { t.session.clear(w) }

// Link leaves out a token of the user's own, which would otherwise end up in logs.
func (t byToken) Link() string { return t.link }
