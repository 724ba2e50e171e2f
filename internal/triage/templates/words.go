package templates

import (
	"regexp"
	"strings"
)

// kind is what a word looks like on its own.
type kind uint8

const (
	// plain words are masked only where many different ones fill the same place.
	plain kind = iota
	// name words (web1, a.b, quoted text) are masked where a few do.
	name
	// status words are numbers that may be an HTTP status. They are masked where other numbers fill the place too.
	status
	// unit words (ms, KB) follow a number, and are masked where they differ.
	unit
	// meaning words say what went wrong, and are never masked.
	meaning
	// value words (numbers, ids, paths, hosts) are always masked.
	value
)

func set(words string) map[string]bool {
	all := map[string]bool{}
	for _, word := range strings.Fields(words) {
		all[word] = true
	}
	return all
}

var (
	failureWords = set(`abort aborted absent already bad blocked broken busy canceled cancelled cannot closed conflict corrupt corrupted
		deadlock declined denied disabled down duplicate empty eof error exceeded exhausted exists expired failed failure false fatal
		forbidden found full illegal incomplete insufficient invalid large locked long lost malformed mismatch missing negative nil no none not
		null ok overflow overloaded refused rejected required reset revoked short small stale suspended throttled timed timeout true
		unauthenticated unauthorized unavailable undefined unexpected unknown unreachable unsupported
		close connect create decode delete encode fetch get load open parse patch post put read receive save send start stop update write`)
	// codeCues come before a number that says what went wrong.
	codeCues = set(`code errno err error errorcode error_code exitcode hresult http http/1.0 http/1.1 http/2 signal sqlcode sqlstate status statuscode status_code`)
	// nameCues come before the name of a thing.
	nameCues = set(`account bucket channel client customer database directory domain file folder group host hostname id index key login
		member merchant name node org owner pod product project queue rhost role server shop sku table tenant topic user username`)
	calendarWords = set(`Mon Tue Wed Thu Fri Sat Sun Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec`)
	units         = set(`B KB MB GB TB kB KiB MiB GiB bytes ns us ms s sec seconds milliseconds AM PM UTC GMT`)
	hostEndings   = set(`com net org io edu gov dev cloud internal local lan example test svc`)

	httpStatus = regexp.MustCompile(`^(?:20[0-7]|30[1-8]|4[0-2]\d|431|451|499|50\d|51[01]|52\d)$`)
	// vendorCode matches codes such as ORA-00942, E11000 and SQL0803N.
	vendorCode = regexp.MustCompile(`^(?:(?:ORA|PLS|TNS|ERR|HTTP|IDX|AADSTS|SQL|CS|TS)[-_]?\d{3,6}[A-Z]?|E\d{3,5})$`)
)

// kindOf judges a word, given the word before it in lower case.
func kindOf(word, before string) kind {
	digits := count(word, isDigit)
	switch {
	case namesAnError(word):
		return meaning
	case digits > 0 && codeCues[before] && isCode(word), digits > 2 && word[0] >= 'A' && word[0] <= 'T' && vendorCode.MatchString(word):
		return meaning
	case digits == 3 && len(word) == 3 && httpStatus.MatchString(word):
		return status
	case calendarWords[word] || isAddress(word) || len(word) >= 8 && count(word, isHex) == len(word):
		return value
	case digits > 2 || digits > 0 && !isLetter(word[0]):
		return value
	case digits > 0 || strings.ContainsAny(word, "./"):
		return name
	case failureWords[strings.ToLower(word)]:
		return meaning
	}
	return plain
}

func namesAnError(word string) bool {
	return strings.HasSuffix(word, "Error") || strings.HasSuffix(word, "Exception") || strings.HasSuffix(word, "Fault")
}

// isCode accepts 503, -2, 23P01 and 0x80070005, but no id or address.
func isCode(word string) bool {
	word = strings.TrimPrefix(word, "-")
	return !strings.ContainsAny(word, "./-_") && (len(word) <= 5 || len(word) <= 10 && strings.HasPrefix(word, "0x"))
}

// isAddress reports whether a word is a path, a host or an email address.
func isAddress(word string) bool {
	dot := strings.LastIndexByte(word, '.')
	hasCountry := dot == len(word)-3 && dot > 0 && word == strings.ToLower(word) && !nameCues[word[dot+1:]]
	return hasCountry || len(word) > 1 && (word[0] == '/' || word[0] == '\\') || strings.Count(word, "/") > 1 ||
		dot > 0 && (hostEndings[word[dot+1:]] || strings.Contains(word, "@"))
}

// mayMean reports whether a plain word has the form of a verb or of a constant: declining, ECONNRESET, card_declined.
func mayMean(word string) bool {
	lower := strings.ToLower(word)
	return strings.HasSuffix(lower, "ed") || strings.HasSuffix(lower, "ing") || len(word) > 3 && word == strings.ToUpper(word) && count(word, isDigit) == 0
}

// hasFailureWord looks inside snake_case and CamelCase.
func hasFailureWord(word string) bool {
	start := 0
	for i := 1; i <= len(word); i++ {
		if i == len(word) || !isLetter(word[i]) || !isLetter(word[i-1]) || word[i] < 'a' && word[i-1] >= 'a' {
			if failureWords[strings.ToLower(word[start:i])] {
				return true
			}
			start = i
		}
	}
	return false
}

func count(s string, in func(byte) bool) (n int) {
	for i := range len(s) {
		if in(s[i]) {
			n++
		}
	}
	return n
}

func isDigit(c byte) bool  { return '0' <= c && c <= '9' }
func isLetter(c byte) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }
func isHex(c byte) bool    { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' }
func isSpace(c byte) bool  { return c == ' ' || c == '\t' || c == '\n' || c == '\r' || c == '\f' }
