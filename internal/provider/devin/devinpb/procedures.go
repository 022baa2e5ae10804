// Package devinpb holds the messages and procedures of Devin's protocol.
package devinpb

// The generator is github.com/aperturerobotics/protobuf-go-lite/cmd/protoc-gen-go-lite.
//go:generate protoc --go-lite_out=paths=source_relative,features=marshal+unmarshal+size:. devin.proto

// The procedures' paths.
const (
	GetUserJwt    = "/exa.auth_pb.AuthService/GetUserJwt"
	GetUserStatus = "/exa.seat_management_pb.SeatManagementService/GetUserStatus"
	GetCatalogue  = "/exa.api_server_pb.ApiServerService/GetCliModelConfigs"
	AssignModel   = "/exa.api_server_pb.ApiServerService/AssignModel"
	Chat          = "/exa.api_server_pb.ApiServerService/GetChatMessage"
)
